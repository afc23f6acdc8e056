"""A small coding agent on Anthropic's API. Like any other, it knows nothing of ctxproxy but a proxy variable."""

import ssl
import subprocess
from collections.abc import Mapping
from pathlib import Path

import httpx

from ctxproxy.errors import CtxproxyError
from ctxproxy.jsonio import Json

API_KEY = "sk-ant-demo-not-a-real-key"
_TOOLS = {"Read": ["file_path"], "Write": ["file_path", "content"], "Bash": ["command"]}


class Agent:
    def __init__(self, folder: Path, variables: Mapping[str, str]) -> None:
        self.folder = folder
        self.messages: list[Json] = []
        trust = ssl.create_default_context(cafile=variables["NODE_EXTRA_CA_CERTS"])
        headers = {"x-api-key": API_KEY, "anthropic-version": "2023-06-01"}
        self._http = httpx.Client(
            proxy=variables["HTTPS_PROXY"], verify=trust, headers=headers, timeout=60, trust_env=False
        )

    def say(self, prompt: str) -> str:
        """Plays a turn, and returns its last words."""
        content: list[Json] = [{"type": "text", "text": prompt}]
        while content:
            self.messages.append({"role": "user", "content": content})
            answer = self._ask()
            self.messages.append({"role": "assistant", "content": answer})
            calls = [block for block in answer if block["type"] == "tool_use"]
            content = [{"type": "tool_result", "tool_use_id": call["id"], "content": self._use(call)} for call in calls]
        return "".join(block.get("text", "") for block in answer)

    def close(self) -> None:
        self._http.close()

    def _ask(self) -> list[Json]:
        tools = [
            {
                "name": name,
                "input_schema": {"type": "object", "properties": {each: {"type": "string"} for each in fields}},
            }
            for name, fields in _TOOLS.items()
        ]
        body = {
            "model": "claude-sonnet-4-5",
            "max_tokens": 4096,
            "system": "You are a careful coding agent. Read before you write, and keep changes small.\n" * 120,
            "tools": tools,
            "messages": self.messages,
            "cache_control": {"type": "ephemeral"},
        }
        response = self._http.post("https://api.anthropic.com/v1/messages", json=body)
        if response.is_error:
            raise CtxproxyError(f"The demo's agent got an error, which is a bug in ctxproxy: {response.text}")
        return list(response.json()["content"])

    def _use(self, call: Json) -> str:
        given = call["input"]
        if call["name"] == "Read":
            return Path(self.folder, given["file_path"]).read_text()
        if call["name"] == "Write":
            (self.folder / given["file_path"]).write_text(given["content"])
            return "Written."
        done = subprocess.run(given["command"], shell=True, cwd=self.folder, capture_output=True, text=True)
        return done.stdout + done.stderr or "(no output)"
