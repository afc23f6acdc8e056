"""Claude Code's transcripts."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar
from uuid import uuid4

from ctxproxy.agents.sessions.base import Conversation, SessionFormat, folder_from
from ctxproxy.agents.toolbox import Toolbox
from ctxproxy.dialects import Block
from ctxproxy.dialects.anthropic.writer import MessageWriter
from ctxproxy.dialects.shapes import as_dict, as_text
from ctxproxy.dialects.writing import Typed
from ctxproxy.jsonio import Json

_LONGEST_NAME = 200
"""Past this, a project's folder is named by a hash that differs between builds."""


class ClaudeSessions(SessionFormat):
    writer = MessageWriter()
    pattern = "projects/*/*.jsonl"
    toolbox: ClassVar[Toolbox] = {
        "shell": {"tool": "Bash", "command": "command"},
        "read": {"tool": "Read", "path": "file_path", "offset": "offset", "limit": "limit"},
        "write": {"tool": "Write", "path": "file_path", "content": "content"},
        "edit": {"tool": "Edit", "path": "file_path", "old": "old_string", "new": "new_string"},
    }

    def home(self, environ: Mapping[str, str]) -> Path:
        return folder_from(environ, "CLAUDE_CONFIG_DIR", ".claude")

    def knows(self, records: Sequence[Json]) -> bool:
        return any(
            each.get("type") == "user"
            and each.keys() >= {"uuid", "parentUuid", "sessionId"}
            and "content" in as_dict(each.get("message"))
            and as_text(each.get("version")).startswith("2.")
            for each in records
        )

    def path(self, home: Path, conversation: Conversation) -> Path | None:
        # It counts in UTF-16, so a character past that range makes two dashes.
        name = re.sub(r"[^a-zA-Z0-9]", lambda found: "-" * (1 + (ord(found[0]) > 0xFFFF)), conversation.folder)
        if len(name) <= _LONGEST_NAME:
            return home / "projects" / name / f"{conversation.id}.jsonl"
        folders = list(home.glob(f"projects/{name[:_LONGEST_NAME]}-*"))
        return folders[0] / f"{conversation.id}.jsonl" if len(folders) == 1 else None

    def records(self, conversation: Conversation, sample: Sequence[Json]) -> list[Json]:
        shared = {
            "isSidechain": False,
            "userType": "external",
            "cwd": conversation.folder,
            "sessionId": conversation.id,
            "version": next((each["version"] for each in sample if "version" in each), "2.1.0"),
            "timestamp": conversation.timestamp,
        }
        records: list[Json] = []
        for message in conversation.messages:
            for item in [] if isinstance(message, Block) else self.writer.items(message):
                if item["role"] == "assistant":
                    item = _as_answer(item, conversation.model)
                hidden = {"isMeta": True} if isinstance(message, Typed) and message.is_ours else {}
                links = {"parentUuid": records[-1]["uuid"] if records else None, "uuid": str(uuid4())}
                records.append({**links, **shared, **hidden, "type": item["role"], "message": item})
        return records


def _as_answer(item: Json, model: str | None) -> Json:
    has_calls = any(part["type"] == "tool_use" for part in item["content"])
    return {
        "id": f"msg_{uuid4().hex}",
        "type": "message",
        "model": model or "<synthetic>",
        **item,
        "stop_reason": "tool_use" if has_calls else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 0, "output_tokens": 0},
    }
