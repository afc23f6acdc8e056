"""Codex's rollouts. The model gets their response items, and the screen is drawn from their events."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from ctxproxy.agents.sessions.base import Conversation, SessionFormat, folder_from
from ctxproxy.dialects import Block
from ctxproxy.dialects.openai_responses.writer import ItemWriter
from ctxproxy.dialects.shapes import as_dict, as_text
from ctxproxy.dialects.writing import Message, Said, Typed
from ctxproxy.jsonio import Json


class CodexSessions(SessionFormat):
    writer = ItemWriter()
    pattern = "sessions/*/*/*/rollout-*.jsonl"

    def home(self, environ: Mapping[str, str]) -> Path:
        return folder_from(environ, "CODEX_HOME", ".codex")

    def knows(self, records: Sequence[Json]) -> bool:
        meta = as_dict(records[0].get("payload")) if records and records[0].get("type") == "session_meta" else {}
        is_known = as_text(meta.get("cli_version")).startswith("0.") and meta.keys() >= {"id", "cwd"}
        return is_known and any(each.get("type") == "response_item" for each in records)

    def path(self, home: Path, conversation: Conversation) -> Path:
        now = conversation.time.astimezone()
        return home / f"sessions/{now:%Y/%m/%d}/rollout-{now:%Y-%m-%dT%H-%M-%S}-{conversation.id}.jsonl"

    def records(self, conversation: Conversation, sample: Sequence[Json]) -> list[Json]:
        like = sample[0]["payload"] if sample else {}
        meta = {
            "id": conversation.id,
            "timestamp": conversation.timestamp,
            "cwd": conversation.folder,
            "originator": "ctxproxy",
            "cli_version": like.get("cli_version", "0.0.0"),
            "source": "cli",
            # Its list of sessions shows only those of the provider in use.
            "model_provider": like.get("model_provider", "openai"),
        }
        entries = [each for message in conversation.messages for each in self._of(message)]
        # Codex's own rewind works only in this newer form.
        if is_paginated := like.get("history_mode") == "paginated":
            meta["history_mode"], entries = "paginated", list(_in_turns(entries, conversation))
        return [
            {"timestamp": conversation.timestamp, **({"ordinal": at} if is_paginated else {})}
            | {"type": kind, "payload": payload}
            for at, (kind, payload) in enumerate([("session_meta", meta), *entries])
        ]

    def register(self, path: Path, conversation: Conversation, sample: Sequence[Json]) -> None:
        """`codex resume --last` reads the index alone, as long as that holds any session of the folder."""
        typed = (each for each in conversation.messages if isinstance(each, Typed) and not each.is_ours)
        title = next((part for each in typed for part in each.parts if isinstance(part, str)), "ctxproxy")[:200]
        now, meta = (
            conversation.time.timestamp(),
            self.records(replace(conversation, messages=()), sample)[0]["payload"],
        )
        row = {key: meta[key] for key in meta.keys() - {"timestamp", "originator"}}
        row |= dict.fromkeys(("title", "first_user_message", "preview"), title.encode(errors="replace").decode())
        row |= {"created_at": int(now), "updated_at": int(now), "updated_at_ms": int(now * 1000)}
        # Codex fills in the rest from the file and its settings, when it resumes the session.
        row |= {"rollout_path": str(path), "sandbox_policy": '{"type":"read-only"}', "approval_mode": "on-request"}
        _in_index(path, f"INSERT INTO threads ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)

    def unregister(self, path: Path, conversation_id: str) -> None:
        _in_index(path, "DELETE FROM threads WHERE id = :id", {"id": conversation_id})

    def _of(self, message: Message | Block) -> Iterator[tuple[str, Json]]:
        if isinstance(message, Block):
            yield "response_item", message.item
            return
        scripts = (
            {c.call_id: c.arguments for c in message.calls if isinstance(c.arguments, str)}
            if isinstance(message, Said)
            else {}
        )
        for item in self.writer.items(message):
            yield (
                "response_item",
                _as_custom(item, scripts[item["call_id"]]) if item.get("call_id") in scripts else item,
            )
        if isinstance(message, Said):
            yield from (("event_msg", {"type": "agent_message", "message": text}) for text in message.texts)
        elif not message.is_ours:
            text = "\n".join(part if isinstance(part, str) else "[image]" for part in message.parts)
            yield "event_msg", {"type": "user_message", "message": text, "images": []}


def _in_turns(entries: Sequence[tuple[str, Json]], conversation: Conversation) -> Iterator[tuple[str, Json]]:
    """The same entries, with each prompt and answer as a completed item of a turn."""
    turn, now = None, int(conversation.time.timestamp() * 1000)
    for at, (kind, payload) in enumerate(entries):
        if at + 1 < len(entries) and entries[at + 1][1]["type"] == "user_message":
            if turn:
                yield "event_msg", {"type": "task_complete", "turn_id": turn}
            yield "event_msg", {"type": "task_started", "turn_id": (turn := str(uuid4()))}
        if kind != "event_msg":
            yield kind, payload
        elif turn:
            name, part = ("UserMessage", "text") if payload["type"] == "user_message" else ("AgentMessage", "Text")
            item = {"type": name, "id": str(uuid4()), "content": [{"type": part, "text": payload["message"]}]}
            place = {"thread_id": conversation.id, "turn_id": turn, "started_at_ms": now, "completed_at_ms": now}
            yield kind, {"type": "item_completed", "item": item, **place}
    if turn:
        yield "event_msg", {"type": "task_complete", "turn_id": turn}


def _in_index(rollout: Path, sql: str, values: Json) -> None:
    """Codex builds the index from the files if there is none yet."""
    for index in rollout.parents[4].glob("state_*.sqlite"):
        try:
            with closing(sqlite3.connect(index, timeout=5)) as database, database:
                database.execute(sql, values)
        except sqlite3.Error as error:
            raise OSError(0, f"{index.name}: {error}") from error


def _as_custom(item: Json, script: str) -> Json:
    """A call of a tool that takes free text, or its output."""
    if item["type"] == "function_call":
        return {"type": "custom_tool_call", "call_id": item["call_id"], "name": item["name"], "input": script}
    return {**item, "type": "custom_tool_call_output"}
