"""Messages to blocks, and back."""

from collections.abc import Sequence
from typing import Any

from ctxproxy.dialects.drafts import INTERRUPTED, Draft, Piece, as_text_alone, edited, made_by_us
from ctxproxy.dialects.messages import Block, Role
from ctxproxy.dialects.openai_common import SYSTEM_ROLES, images_in, part_block, role_of
from ctxproxy.dialects.shapes import as_dict, as_text, dicts, parsed_arguments, text_of, with_content_text, without
from ctxproxy.jsonio import Json

# Each host has its own. Those of one message make one block, as they say the same in several forms.
_REASONING = (
    "reasoning_content",
    "reasoning",
    "reasoning_text",
    "reasoning_details",
    "reasoning_opaque",
    "thinking_blocks",
)
_ECHOED = ("content", "refusal", "tool_calls", "extra_content", *_REASONING)


def blocks(items: Sequence[Json]) -> list[Block]:
    found: list[Block] = []
    leading = True
    for item in items:
        named = item.get("role")
        leading = leading and named in SYSTEM_ROLES
        if named in ("tool", "function"):
            found.append(_result(item))
            continue
        role = role_of(item)
        made = _content_blocks(role, item)
        if role == "assistant":
            made = _reasoning_blocks(item) + made + _call_blocks(item)
        made = made or [Block(role, "other", item, Piece(None), as_text(item.get("refusal")))]
        for index, block in enumerate(made):
            block.part.index, block.part.siblings = index, len(made)
            if leading:
                block.kind = "preamble"
        found += made
    return found


def _result(item: Json) -> Block:
    call_id, name = as_text(item.get("tool_call_id")), as_text(item.get("name"))
    content = item.get("content")
    return Block("user", "result", item, Piece(item), text_of(content), call_id, name, images=images_in(content))


def _content_blocks(role: Role, item: Json) -> list[Block]:
    content = item.get("content")
    parts = content if isinstance(content, list) else [content] if content else []
    return [_part_block(role, item, part) for part in parts]


def _part_block(role: Role, item: Json, part: Any) -> Block:
    fields = as_dict(part)
    if fields.get("type") == "thinking":
        return Block(role, "thinking", item, Piece(part), text_of(fields.get("thinking")))
    return part_block(role, item, Piece(part))


def _reasoning_blocks(item: Json) -> list[Block]:
    fields: Json = {}
    text = ""
    for key in _REASONING:
        if value := item.get(key):
            fields[key] = value
            text = text or ("" if key == "reasoning_opaque" else text_of(value))
    return [Block("assistant", "thinking", item, _Reasoning(fields), text)] if fields else []


class _Reasoning(Piece):
    """Fields of the message itself, where other pieces are members of its lists."""

    __slots__ = ()


def _call_blocks(item: Json) -> list[Block]:
    made = []
    for call in dicts(item.get("tool_calls")) or _legacy_calls(item):
        function = function_of(call)
        arguments = function["input"] if "input" in function else parsed_arguments(function.get("arguments"))
        call_id, name = as_text(call.get("id")), as_text(function.get("name"))
        made.append(Block("assistant", "call", item, Piece(call), "", call_id, name, arguments))
    return made


def _legacy_calls(item: Json) -> list[Json]:
    # Snowflake fills every field that it does not use with blanks.
    return [item["function_call"]] if as_dict(item.get("function_call")).get("name") else []


def function_of(tool: Json) -> Json:
    """The object that holds the name, in a call or a definition."""
    return as_dict(tool.get("function") or tool.get("custom")) or tool


def message(draft: Draft) -> Json:
    if draft.untouched:
        return draft.item
    item = draft.item
    if draft.blocks[0].kind == "result":
        return as_dict(draft.blocks[0].part.value)
    built = without(item, "tool_calls", "function_call", *_REASONING)
    if "reasoning_content" in item:
        # DeepSeek wants the field back, and takes it empty.
        built["reasoning_content"] = ""
    parts = []
    for block in draft.blocks:
        if isinstance(block.part, _Reasoning):
            built |= block.part.value
        elif block.kind != "call":
            parts.append(block.part.value)
        elif dicts(item.get("tool_calls")):
            built.setdefault("tool_calls", []).append(block.part.value)
        else:
            built["function_call"] = block.part.value
    if item.get("content") or any(parts):
        built["content"] = (parts if isinstance(item.get("content"), list) else parts[0]) if parts else None
    return built


def echoed(said: Json) -> list[Json]:
    """An answer's message without the fields that only a response may have."""
    fields = {key: said[key] for key in _ECHOED if said.get(key)}
    if "tool_calls" in fields:
        fields["tool_calls"] = [without(call, "index") for call in dicts(said["tool_calls"])]
    if _legacy_calls(said):
        fields["function_call"] = said["function_call"]
    return [{"role": "assistant", "content": None, **fields}] if fields else []


def user_text(text: str) -> Block:
    return ours({"role": "user", "content": text})


def interrupted(call: Block) -> Block:
    if dicts(call.item.get("tool_calls")):
        return ours({"role": "tool", "tool_call_id": call.call_id, "content": INTERRUPTED})
    return ours({"role": "function", "name": call.name, "content": INTERRUPTED})


def ours(item: Json) -> Block:
    return made_by_us(blocks([item]))


def with_text(block: Block, text: str) -> Block:
    value = block.part.value
    if block.kind == "result":
        return edited(block, {**value, "content": with_content_text(value.get("content"), text, "text")}, text=text)
    part = {**without(value, "refusal"), "type": "text", "text": text} if isinstance(value, dict) else text
    return edited(block, part, text=text)


def without_media(block: Block, text: str) -> Block:
    value = {**block.part.value, "content": text} if block.kind == "result" else {"type": "text", "text": text}
    return as_text_alone(block, value, text)


def with_call_id(block: Block, call_id: str) -> Block:
    key = "id" if block.kind == "call" else "tool_call_id"
    return edited(block, {**block.part.value, key: call_id}, call_id=call_id)
