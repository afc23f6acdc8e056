"""Pi's session files."""

import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import ClassVar

from ctxproxy.agents.sessions.base import Conversation, SessionFormat, folder_from
from ctxproxy.agents.toolbox import Toolbox
from ctxproxy.dialects import Block, Image
from ctxproxy.dialects.anthropic.writer import MessageWriter
from ctxproxy.dialects.writing import PICTURES, Message, Typed, argument_object
from ctxproxy.jsonio import Json

_VERSION = 3
_NOTHING = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), 0)
_NO_USAGE = {**_NOTHING, "totalTokens": 0, "cost": {**_NOTHING, "total": 0}}


class _InlinePictures(MessageWriter):
    def takes(self, image: Image) -> bool:
        return bool(image.data) and image.media_type in PICTURES


class PiSessions(SessionFormat):
    writer = _InlinePictures()
    pattern = "sessions/*/*.jsonl"
    toolbox: ClassVar[Toolbox] = {
        "shell": {"tool": "bash", "command": "command"},
        "read": {"tool": "read", "path": "path", "offset": "offset", "limit": "limit"},
        "write": {"tool": "write", "path": "path", "content": "content"},
    }

    def home(self, environ: Mapping[str, str]) -> Path:
        return folder_from(environ, "PI_CODING_AGENT_DIR", ".pi/agent")

    def knows(self, records: Sequence[Json]) -> bool:
        return bool(records) and (records[0].get("type"), records[0].get("version")) == ("session", _VERSION)

    def path(self, home: Path, conversation: Conversation) -> Path:
        project = re.sub(r"[/\\:]", "-", conversation.folder.removeprefix("/"))
        started = re.sub("[:.]", "-", conversation.timestamp)
        return home / "sessions" / f"--{project}--" / f"{started}_{conversation.id}.jsonl"

    def records(self, conversation: Conversation, sample: Sequence[Json]) -> list[Json]:
        # On resuming, it goes on with the model that the last answer names.
        used = next((each for each in reversed(sample) if each.get("type") == "model_change"), {})
        model = {"api": "", "provider": used.get("provider", ""), "model": used.get("modelId", "")}
        stamp, parent = {"timestamp": conversation.timestamp}, None
        records = [{"type": "session", "version": _VERSION, "id": conversation.id, **stamp, "cwd": conversation.folder}]
        for message in conversation.messages:
            for entry in () if isinstance(message, Block) else _entries(message, model, conversation):
                records.append({**entry, "id": (own := secrets.token_hex(4)), "parentId": parent, **stamp})
                parent = own
        return records


def _entries(message: Message, model: Json, conversation: Conversation) -> Iterator[Json]:
    def entry(role: str, content: list[Json], **fields: object) -> Json:
        sent = int(conversation.time.timestamp() * 1000)
        return {"type": "message", "message": {"role": role, "content": content, **fields, "timestamp": sent}}

    if isinstance(message, Typed):
        content = list(map(_part, message.parts))
        hidden = {"type": "custom_message", "customType": "ctxproxy", "content": content, "display": False}
        yield hidden if message.is_ours else entry("user", content)
        return
    calls = [
        {"type": "toolCall", "id": c.call_id, "name": c.name, "arguments": argument_object(c)} for c in message.calls
    ]
    stop = "toolUse" if calls else "stop"
    yield entry("assistant", [*map(_part, message.texts), *calls], **model, usage=_NO_USAGE, stopReason=stop)
    for each in message.results:
        content = [_part(each.text), *map(_part, each.images)]
        yield entry("toolResult", content, toolCallId=each.call_id, toolName=each.name, isError=each.is_error)


def _part(part: str | Image) -> Json:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    return {"type": "image", "data": part.data, "mimeType": part.media_type}
