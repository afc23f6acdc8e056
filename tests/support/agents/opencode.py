"""OpenCode, through its HTTP server."""

import os
import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx

from tests.support.agents.base import API_KEY, Agent, write_once

_MODEL = {"providerID": "anthropic", "modelID": "claude-sonnet-5-5"}


class OpenCode(Agent):
    name = "opencode"
    hosts = ("api.anthropic.com",)
    terminal_ready = "Ask anything"

    @classmethod
    def _configure(cls, home, cwd):
        settings = {"permission": "allow", "model": "/".join(_MODEL.values()), "autoupdate": False}
        write_once(home / ".config" / "opencode" / "opencode.json", settings)
        # It installs its plug-in package at start-up, and would keep trying.
        return {"ANTHROPIC_API_KEY": API_KEY, "npm_config_offline": "true"}

    @classmethod
    def one_turn_argv(cls, prompt):
        return ["opencode", "run", *prompt.split(" ")]  # It puts quotes around an argument that has spaces.

    def _argv(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        return ["opencode", "serve", "--hostname", "127.0.0.1", "--port", port, *self.extra]

    def _connect(self):
        ready = self.wait_for(lambda event: "listening on" in event.get("line", ""), "its server")
        self._url = re.search(r"http://[\d.:]+", ready["line"])[0]
        self._model = _MODEL
        if self.resume:
            sessions = [session for session in self.http("GET", "/session") if not session.get("parentID")]
            self.session = max(sessions, key=lambda session: session["time"]["updated"])["id"]
        else:
            self.clear()

    def _ask_to_quit(self):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGTERM)

    def http(self, method, path, body=None):
        try:
            response = httpx.request(method, self._url + path, json=body, timeout=self.timeout, trust_env=False)
        except httpx.HTTPError as error:
            raise self._error(f"did not answer {path}: {error!r}") from error
        if response.is_error:
            raise self._error(f"refused {path}: {response.text}")
        return response.json() if response.content else None

    def start(self, prompt):
        pool = ThreadPoolExecutor(1)
        self._turn = pool.submit(self.http, "POST", f"/session/{self.session}/message", self._message(prompt))
        pool.shutdown(wait=False)

    def finish(self):
        reply = self._turn.result()
        if error := reply["info"].get("error"):
            return error["data"].get("message", error["name"])
        return "".join(part["text"] for part in reply["parts"] if part["type"] == "text")

    def interrupt(self):
        self.http("POST", f"/session/{self.session}/abort")
        return self.finish()

    def compact(self):
        self.http("POST", f"/session/{self.session}/summarize", self._model)

    def steer(self, prompt):
        # The running turn picks up a stored message. `noReply` returns once it is stored.
        self.http("POST", f"/session/{self.session}/message", {**self._message(prompt), "noReply": True})

    def own_rewind(self, turns):
        """Restores the files too, in a git repository. The messages go only with the next prompt."""
        messages = self.http("GET", f"/session/{self.session}/message")
        prompts = [message["info"]["id"] for message in messages if message["info"]["role"] == "user"]
        self.http("POST", f"/session/{self.session}/revert", {"messageID": prompts[-turns]})

    def fork(self):
        self.session = self.http("POST", f"/session/{self.session}/fork", {})["id"]

    def clear(self):
        self.session = self.http("POST", "/session", {})["id"]

    def switch_model(self):
        self._model = {**_MODEL, "modelID": "claude-sonnet-4-5"}

    def _message(self, prompt):
        return {"model": self._model, "parts": [{"type": "text", "text": prompt}]}
