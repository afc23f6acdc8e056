"""Reads the items and tools of a Responses request."""

from collections.abc import Iterator
from typing import Any

from ctxproxy.jsonio import Json
from ctxproxy.testing.model.apis.base import json_text, plain_text
from ctxproxy.testing.model.apis.openai_common import content_parts
from ctxproxy.testing.model.apis.seals import unseal
from ctxproxy.testing.model.conversation import Entry, Tool

SYSTEM_ROLES = ("system", "developer")


def input_items(body: Json) -> list[Json]:
    sent = body.get("input") or []
    if isinstance(sent, str):
        sent = [{"role": "user", "content": sent}]
    return [{"type": "message" if "role" in item else "item_reference", **item} for item in sent]


def is_call(item: Json) -> bool:
    """Whether the client has to answer it. The server's own tools have no `call_id`."""
    return bool(item["type"].endswith("_call") and item.get("call_id"))


def is_output(item: Json) -> bool:
    return bool(item["type"].endswith("_output") and item.get("call_id"))


def declared_tools(body: Json, items: list[Json]) -> dict[str, Tool]:
    declared = [tool for holder in (body, *items) for tool in holder.get("tools") or []]
    return {tool.name: tool for tool in _flattened(declared, None)}


def _flattened(declared: list[Json], namespace: str | None) -> Iterator[Tool]:
    for tool in declared:
        if tool.get("type") == "namespace":
            yield from _flattened(tool["tools"], None if tool["name"] == "functions" else tool["name"])
        elif "name" in tool:
            yield Tool(tool["name"], tool.get("parameters") or {}, namespace, free_form=tool["type"] == "custom")


def entries(item: Json) -> list[Entry]:
    kind = item["type"]
    if kind == "message":
        if item["role"] == "user":
            return [Entry("user", part) for part in content_parts(item["content"]) if isinstance(part, str)]
        return [Entry("model" if item["role"] == "assistant" else "system", plain_text(item["content"]))]
    if kind == "reasoning":
        return [Entry("model", plain_text(item.get("summary")))]
    if kind == "compaction":
        return [Entry("user", unseal(item["encrypted_content"]) or "")]
    if kind == "agent_message":
        # Codex's agents write to each other: a task to a subagent, and its report back.
        text = "".join(part.get("text") or part.get("encrypted_content", "") for part in item["content"])
        header, _, task = text.partition("Payload:\n")
        return [Entry("user", task) if "NEW_TASK" in header else Entry("result", text)]
    if is_output(item):
        return [Entry("result", plain_text(item.get("output")))]
    if is_call(item):
        given = next((item[key] for key in ("arguments", "input", "action", "operation") if key in item), "")
        return [Entry("model", f"{item.get('name', kind)}({given if isinstance(given, str) else json_text(given)})")]
    return []


def meaning(item: Json) -> Any:
    """What the cache goes by: no ids, and none of the metadata that a client adds to what it sends back."""
    if item["type"] == "message":
        return {"role": item["role"], "content": content_parts(item["content"])}
    if isinstance(item.get("output"), list):
        return content_parts(item["output"])
    return [item.get("tools"), *(entry.text for entry in entries(item))]
