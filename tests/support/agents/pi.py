"""Pi, in its RPC mode."""

from tests.support.agents.base import API_KEY, Agent, write_once


class Pi(Agent):
    name = "pi"
    hosts = ("api.anthropic.com",)
    terminal_ready = "(auto)"
    _provider, _model, _older_model = "anthropic", "claude-sonnet-5-5", "claude-opus-4-6"

    @classmethod
    def _configure(cls, home, cwd):
        settings = {
            "defaultProvider": cls._provider,
            "defaultModel": cls._model,
            # Pi refuses to compact a session smaller than this.
            "compaction": {"keepRecentTokens": 10},
        }
        write_once(home / ".pi" / "agent" / "settings.json", settings)
        return {f"{cls._provider.upper()}_API_KEY": API_KEY}

    @classmethod
    def one_turn_argv(cls, prompt):
        return ["pi", "-p", prompt]

    def _argv(self):
        return ["pi", "--mode", "rpc", *(["--continue"] if self.resume else []), *self.extra]

    def command(self, name, **fields):
        since = self._send({"type": name, **fields})
        response = self.wait_for(lambda event: event.get("command") == name, f"the response to {name}", since)
        if not response["success"]:
            raise self._error(f"refused {name}: {response.get('error')}")
        return response.get("data")

    def start(self, prompt):
        self._turn = len(self.events)
        self.command("prompt", message=prompt)

    def finish(self):
        # `agent_end` also comes before a retry or a compaction.
        self.wait_for(lambda event: event.get("type") == "agent_settled", "the turn's end", self._turn)
        messages = [event["message"] for event in self.events[self._turn :] if event.get("type") == "message_end"]
        last = next((message for message in reversed(messages) if message["role"] == "assistant"), {"content": []})
        return last.get("errorMessage") or "".join(block.get("text", "") for block in last["content"])

    def interrupt(self):
        self.command("abort")
        return self.finish()

    def compact(self):
        self.command("compact")

    def steer(self, prompt):
        self.command("steer", message=prompt)

    def own_rewind(self, turns):
        self.command("fork", entryId=self.command("get_fork_messages")["messages"][-turns]["entryId"])

    def fork(self):
        self.command("clone")

    def clear(self):
        self.command("new_session")

    def switch_model(self):
        self.command("set_model", provider=self._provider, modelId=self._older_model)
