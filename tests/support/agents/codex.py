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
    name = "codex"
    hosts = ("api.openai.com",)
    full_window = 270_000
    terminal_ready = "Ask Codex"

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
        self._settings = {}
        if self.resume:
            self._open("thread/resume", threadId=self.call("thread/list", sortKey="updated_at")["data"][0]["id"])
        else:
            self.clear()

    def _open(self, method, **params):
        self.session = self.call(method, cwd=str(self.cwd), **self._settings, **params)["thread"]["id"]

    def start(self, prompt):
        self._turn = len(self.events)
        started = self.call(
            "turn/start", threadId=self.session, input=[{"type": "text", "text": prompt}], **self._settings
        )
        self._turn_id = started["turn"]["id"]

    def steer(self, prompt):
        message = [{"type": "text", "text": prompt}]
        self.call("turn/steer", threadId=self.session, expectedTurnId=self._turn_id, input=message)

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

    def own_rewind(self, turns):
        """A compaction on request counts as a turn."""
        newest_first = self.call("thread/turns/list", threadId=self.session, limit=turns)["data"]
        self.call("thread/revert", threadId=self.session, beforeTurnId=newest_first[turns - 1]["id"])

    def fork(self):
        self._open("thread/fork", threadId=self.session)

    def clear(self):
        self._open("thread/start")

    def switch_model(self):
        self._settings["model"] = "gpt-5.5"

    def _turn_end(self, since):
        def ends_ours(event):
            return event.get("method") == "turn/completed" and event["params"]["threadId"] == self.session

        return self.wait_for(ends_ours, "the turn's end", since)["params"]["turn"]
