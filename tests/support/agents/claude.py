"""Claude Code, over stream-json."""

import uuid

from tests.support.agents.base import API_KEY, Agent, write_once

# Skipping permissions altogether is refused to root.
_PERMISSIONS = {"defaultMode": "acceptEdits", "allow": ["Bash", "Read", "Edit", "Write", "Agent"]}


class Claude(Agent):
    name = "claude"
    hosts = ("api.anthropic.com",)
    terminal_ready = "accept edits on"

    @classmethod
    def _configure(cls, home, cwd):
        state = {
            "hasCompletedOnboarding": True,
            "theme": "dark",
            "hasSeenAutoDefaultNudge": True,
            "customApiKeyResponses": {"approved": [API_KEY[-20:]], "rejected": []},
            "projects": {str(cwd): {"hasTrustDialogAccepted": True}},
        }
        write_once(home / ".claude.json", state)
        write_once(home / ".claude" / "settings.json", {"permissions": _PERMISSIONS})
        return {"ANTHROPIC_API_KEY": API_KEY}

    @classmethod
    def one_turn_argv(cls, prompt):
        return ["claude", "-p", prompt]

    def _argv(self):
        streams = ["--verbose", "--input-format", "stream-json", "--output-format", "stream-json"]
        return ["claude", "-p", *streams, *(["--continue"] if self.resume else []), *self.extra]

    def _connect(self):
        self._prompt_ids = []

    def control(self, subtype, **fields):
        name = str(uuid.uuid4())
        since = self._send({"type": "control_request", "request_id": name, "request": {"subtype": subtype, **fields}})

        def answers(event):
            return event.get("type") == "control_response" and event["response"]["request_id"] == name

        response = self.wait_for(answers, f"the response to {subtype}", since)["response"]
        if response["subtype"] != "success":
            raise self._error(f"refused {subtype}: {response}")
        return response.get("response")

    def start(self, prompt):
        name = str(uuid.uuid4())
        if not prompt.startswith("/"):
            self._prompt_ids.append(name)
        self._turn = self._send({"type": "user", "uuid": name, "message": {"role": "user", "content": prompt}})

    def steer(self, prompt):
        self._send({"type": "user", "message": {"role": "user", "content": prompt}})
        # Input is read in order, so the response to any request shows that the message has arrived.
        self.control("mcp_status")

    def finish(self):
        """A background task's end starts a turn of its own: call this once more to wait for that."""
        result = self.wait_for(lambda event: event.get("type") == "result", "the turn's end", self._turn)
        self._turn = self.events.index(result, self._turn) + 1
        return result.get("result") or ""

    def interrupt(self):
        self.control("interrupt")
        return self.finish()

    def compact(self):
        since = len(self.events)
        answer = self.say("/compact")
        if not any(event.get("subtype") == "compact_boundary" for event in self.events[since:]):
            raise self._error(f"did not compact: {answer}")

    def own_rewind(self, turns):
        """Reaches only the turns of this process."""
        first, last = self._prompt_ids[-turns], self._prompt_ids[-1]
        outcome = self.control("rewind_conversation", target_message_uuid=first, last_seen_user_message_uuid=last)
        if not outcome["rewound"]:
            raise self._error(f"did not rewind: {outcome}")
        del self._prompt_ids[-turns:]

    def clear(self):
        self.say("/clear")
        self._prompt_ids.clear()

    def switch_model(self):
        self.control("set_model", model="claude-sonnet-4-5")
