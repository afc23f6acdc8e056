"""The raw request: what the agent sent beside what went upstream, item by item."""

from collections import defaultdict
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any, Literal, TypedDict

from ctxproxy.agents import ToolCall
from ctxproxy.context.sizes import estimate, estimate_text
from ctxproxy.dialects import DIALECTS, Block
from ctxproxy.jsonio import Json
from ctxproxy.store import Frame, Store
from ctxproxy.text import wording

Side = Literal["sent", "upstream"]
ItemChange = Literal["same", "removed", "added"]


class ItemRow(TypedDict):
    change: ItemChange
    side: Side
    number: int
    role: str
    preview: str
    tokens: int


@dataclass(frozen=True)
class Item:
    value: Any
    """As on the wire."""
    role: str
    preview: str
    tokens: int
    content: tuple[object, ...]
    """Equal for two items that say the same, wherever their cache markers are."""


def items_of(store: Store, frame: Frame, side: Side) -> list[Item]:
    """One item for all that is not the message list, then each of that list's."""
    body = store.frames.body(frame.sent_whole if side == "sent" else frame.upstream_whole)
    if body is None:
        return []
    dialect = DIALECTS[frame.dialect]
    messages = dialect.items(body) or []
    blocks: dict[int, list[Block]] = defaultdict(list)
    for block in dialect.blocks(messages):
        blocks[id(block.item)].append(block)
    system, tools = dialect.system_text(body), dialect.tools(body)
    preview = f"Model, system prompt and {wording.counted(len(tools), 'tool')}"
    size = estimate_text(f"{system}{list(tools.values())}")
    settings = Item(_without(body, messages), "settings", preview, size, (system, *tools))
    return [settings, *(_item(message, blocks[id(message)]) for message in messages)]


def compared(store: Store, frame: Frame) -> list[ItemRow]:
    items: dict[Side, list[Item]] = {"upstream": items_of(store, frame, "upstream")}

    def rows(change: ItemChange, side: Side, start: int = 0, end: int | None = None) -> list[ItemRow]:
        return [
            ItemRow(change=change, side=side, number=number, role=item.role, preview=item.preview, tokens=item.tokens)
            for number, item in enumerate(items[side][start:end], start)
        ]

    if frame.sent_whole == frame.upstream_whole:
        return rows("same", "upstream")
    items["sent"] = items_of(store, frame, "sent")
    if not items["upstream"]:
        return rows("same", "sent")
    old, new = [item.content for item in items["sent"]], [item.content for item in items["upstream"]]
    found = []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if tag == "equal":
            found += rows("same", "upstream", new_start, new_end)
        else:
            found += rows("removed", "sent", start, end) + rows("added", "upstream", new_start, new_end)
    return found


def _item(message: Json, blocks: list[Block]) -> Item:
    content = tuple((block.role, block.kind, block.call_id, block.text, repr(block.arguments)) for block in blocks)
    role = "result" if any(block.kind == "result" for block in blocks) else blocks[0].role if blocks else ""
    return Item(message, role, " · ".join(map(_preview, blocks[-3:])), sum(map(estimate, blocks)), content)


def _preview(block: Block) -> str:
    if block.kind == "call":
        return wording.one_line(f"{block.name} {ToolCall.of(block).target}", 120)
    return wording.one_line(block.text, 120) if block.text and block.kind != "thinking" else f"({block.kind})"


def _without(value: Any, messages: list[Json]) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _without(each, messages) for key, each in value.items() if each != messages}
