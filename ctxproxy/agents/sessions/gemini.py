"""Gemini CLI's chat recordings."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import ClassVar
from uuid import uuid4

from ctxproxy.agents.sessions.base import Conversation, SessionFormat, folder_from
from ctxproxy.agents.toolbox import Toolbox
from ctxproxy.dialects import Block
from ctxproxy.dialects.gemini.writer import ContentWriter
from ctxproxy.dialects.writing import Message, Typed, argument_object
from ctxproxy.jsonio import Json

_OWNER = ".project_root"
"""Names the project that a folder belongs to. The CLI adds a folder that has one to its list by itself."""


class GeminiSessions(SessionFormat):
    writer = ContentWriter()
    pattern = "tmp/*/chats/session-*.json*"
    toolbox: ClassVar[Toolbox] = {
        "shell": {"tool": "run_shell_command", "command": "command"},
        "read": {"tool": "read_file", "path": "file_path"},
        "write": {"tool": "write_file", "path": "file_path", "content": "content"},
        "edit": {"tool": "replace", "path": "file_path", "old": "old_string", "new": "new_string"},
    }

    def home(self, environ: Mapping[str, str]) -> Path:
        return folder_from(environ, "GEMINI_CLI_HOME", "") / ".gemini"

    def knows(self, records: Sequence[Json]) -> bool:
        has_header = bool(records) and records[0].keys() >= {"sessionId", "projectHash", "startTime"}
        return has_header and any(each.get("type") == "user" and "content" in each for each in records)

    def path(self, home: Path, conversation: Conversation) -> Path:
        name = f"session-{conversation.time:%Y-%m-%dT%H-%M}-{conversation.id[:8]}.jsonl"
        return _project_folder(home, conversation.folder) / "chats" / name

    def records(self, conversation: Conversation, sample: Sequence[Json]) -> list[Json]:
        now, project = conversation.timestamp, sha256(os.fsencode(conversation.folder)).hexdigest()
        header = {"sessionId": conversation.id, "projectHash": project, "startTime": now, "lastUpdated": now}
        entries = [e for each in conversation.messages if not isinstance(each, Block) for e in self._of(each, now)]
        return [{**header, "kind": "main"}, *({"id": str(uuid4()), "timestamp": now, **each} for each in entries)]

    def _of(self, message: Message, now: str) -> Iterator[Json]:
        items = self.writer.items(message)
        if isinstance(message, Typed):
            shown = {"displayContent": [{"text": " "}]} if message.is_ours else {}
            yield from ({"type": "user", "content": item["parts"], **shown} for item in items)
            return
        results = [
            {"functionResponse": {"id": call.call_id, **part["functionResponse"]}}
            for call, part in zip(message.calls, items[-1]["parts"], strict=False)
        ]
        calls = [
            {"id": call.call_id, "name": call.name, "args": argument_object(call), "result": [result]}
            | {"status": "error" if given.is_error else "success", "timestamp": now}
            for call, given, result in zip(message.calls, message.results, results, strict=True)
        ]
        yield {"type": "gemini", "content": "\n\n".join(message.texts), **({"toolCalls": calls} if calls else {})}


def _project_folder(home: Path, project: str) -> Path:
    """Claims one for a project that the CLI has not seen yet."""
    for owner in home.glob(f"tmp/*/{_OWNER}"):
        if owner.read_bytes().strip() == os.fsencode(project):
            return owner.parent
    slug = re.sub("[^a-z0-9]+", "-", Path(project).name.lower()).strip("-") or "project"
    names = (f"{slug}-{number}" if number else slug for number in count())
    name = next(each for each in names if not any((home / base / each).exists() for base in ("tmp", "history")))
    (home / "tmp" / name).mkdir(0o700, parents=True)
    (home / "tmp" / name / _OWNER).write_bytes(os.fsencode(project))
    return home / "tmp" / name
