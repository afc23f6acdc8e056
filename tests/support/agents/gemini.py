"""Gemini CLI, over the Agent Client Protocol."""

from tests.support.agents.base import API_KEY, RpcAgent, write_once


class Gemini(RpcAgent):
    """The protocol has no `/compress`, `/rewind` or fork: use `full_window`, or the terminal UI."""

    name = "gemini"
    hosts = ("generativelanguage.googleapis.com",)
    full_window = 700_000
    terminal_ready = "Type your message"
    _auth_type = "gemini-api-key"

    @classmethod
    def _configure(cls, home, cwd):
        settings = {
            "security": {"auth": {"selectedType": cls._auth_type}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        write_once(home / ".gemini" / "settings.json", settings)
        return {"GEMINI_API_KEY": API_KEY, "GEMINI_CLI_TRUST_WORKSPACE": "true"}

    @classmethod
    def one_turn_argv(cls, prompt):
        return ["gemini", "--yolo", "-p", prompt]

    @classmethod
    def terminal_argv(cls):
        return ["gemini", "--yolo"]

    def _argv(self):
        return ["gemini", "--acp", "--yolo", *self.extra]

    def _connect(self):
        self.call("initialize", protocolVersion=1, clientCapabilities={})
        self._last_session = self.home / "last-gemini-session"
        if self.resume:
            self.session = self._last_session.read_text()
            self.call("session/load", sessionId=self.session, cwd=str(self.cwd), mcpServers=[])
        else:
            self.clear()

    def start(self, prompt):
        self._turn = len(self.events)
        self._prompt = self.request("session/prompt", sessionId=self.session, prompt=[{"type": "text", "text": prompt}])

    def finish(self):
        response = self.response(self._prompt)
        if "error" in response:
            return response["error"]["message"]
        text = ""
        for notice in self._notifications("session/update", self._turn):
            update = notice["update"]
            if update["sessionUpdate"] == "agent_message_chunk":
                text += update["content"].get("text", "")
            elif update["sessionUpdate"] in ("tool_call", "user_message_chunk"):
                text = ""
        return text

    def interrupt(self):
        self.notify("session/cancel", sessionId=self.session)
        return self.finish()

    def clear(self):
        self.session = self.call("session/new", cwd=str(self.cwd), mcpServers=[])["sessionId"]
        self._last_session.write_text(self.session)

    def switch_model(self):
        self.call("session/set_model", sessionId=self.session, modelId="gemini-2.5-pro")
