"""Codex, through its app server."""

import json

from tests.support.agents.base import API_KEY, RpcAgent, write_once

_CONFIG = """\
approval_policy = "never"
sandbox_mode = "danger-full-access"
check_for_update_on_startup = false

[features]
plugins = false

[analytics]
enabled = false

[projects.{cwd}]
trust_level = "trusted"
"""


class Codex(RpcAgent):
    """For classic tools in place of code mode, pass `extra=["-c", "model=gpt-5.5"]`."""

    name = "codex"
    hosts = ("api.openai.com",)

    @classmethod
    def _configure(cls, home, cwd):
        write_once(home / ".codex" / "auth.json", {"auth_mode": "apikey", "OPENAI_API_KEY": API_KEY})
        write_once(home / ".codex" / "config.toml", _CONFIG.format(cwd=json.dumps(str(cwd))))
        return {}

    @classmethod
    def one_turn_argv(cls, prompt):
        return ["codex", "exec", "--skip-git-repo-check", prompt]

    def _argv(self):
        return ["codex", "app-server", *self.extra]

    def _connect(self):
        self.call("initialize", clientInfo={"name": "tests", "version": "0"})
        self.notify("initialized")
        if self.resume:
            last = self.call("thread/list", sortKey="updated_at")["data"][0]
            opened = self.call("thread/resume", threadId=last["id"], cwd=str(self.cwd))
        else:
            opened = self.call("thread/start", cwd=str(self.cwd))
        self.session = opened["thread"]["id"]

    def start(self, prompt):
        self._turn = len(self.events)
        started = self.call("turn/start", threadId=self.session, input=[{"type": "text", "text": prompt}])
        self._turn_id = started["turn"]["id"]

    def finish(self):
        turn = self._turn_end(self._turn)
        if turn.get("error"):
            return turn["error"]["message"]
        items = [
            done["item"]
            for done in self._notifications("item/completed", self._turn)
            if done["threadId"] == self.session
        ]
        return next((item["text"] for item in reversed(items) if item["type"] == "agentMessage"), "")

    def interrupt(self):
        self.call("turn/interrupt", threadId=self.session, turnId=self._turn_id)
        return self.finish()

    def compact(self):
        since = len(self.events)
        self.call("thread/compact/start", threadId=self.session)
        if error := self._turn_end(since).get("error"):
            raise self._error(f"did not compact: {error}")

    def _turn_end(self, since):
        def ends_ours(event):
            return event.get("method") == "turn/completed" and event["params"]["threadId"] == self.session

        return self.wait_for(ends_ours, "the turn's end", since)["params"]["turn"]
