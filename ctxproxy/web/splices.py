"""What the agent sent beside what went upstream, item by item."""

from collections import defaultdict
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Any, Self

from ctxproxy.agents import ToolCall
from ctxproxy.context.sizes import estimate, estimate_text
from ctxproxy.dialects import DIALECTS, Block
from ctxproxy.jsonio import Json
from ctxproxy.text import wording


@dataclass(frozen=True)
class Entry:
    value: Any
    role: str
    preview: str
    tokens: int
    content: tuple[object, ...]
    """Equal for two items that say the same, wherever their cache markers are."""


@dataclass(frozen=True)
class Request:
    side: str
    entries: list[Entry]
    """All that is not the message list, then each of its items."""

    @classmethod
    def of(cls, side: str, dialect_name: str, body: Json | None) -> Self:
        if body is None:
            return cls(side, [])
        dialect = DIALECTS[dialect_name]
        items = dialect.items(body) or []
        blocks: dict[int, list[Block]] = defaultdict(list)
        for block in dialect.blocks(items):
            blocks[id(block.item)].append(block)
        system, tools = dialect.system_text(body), dialect.tools(body)
        preview = f"Model, system prompt and {wording.counted(len(tools), 'tool')}"
        size = estimate_text(f"{system}{list(tools.values())}")
        settings = Entry(_without(body, items), "settings", preview, size, (system, *tools))
        return cls(side, [settings, *(_entry(item, blocks[id(item)]) for item in items)])

    def rows(self, change: str, start: int, end: int) -> list[Json]:
        return [
            {"change": change, "side": self.side, "number": number}
            | {"role": entry.role, "preview": entry.preview, "tokens": entry.tokens}
            for number, entry in enumerate(self.entries[start:end], start)
        ]


def compared(sent: Request, upstream: Request) -> list[Json]:
    old, new = ([entry.content for entry in request.entries] for request in (sent, upstream))
    rows = []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if tag == "equal":
            rows += upstream.rows("same", new_start, new_end)
        else:
            rows += sent.rows("removed", start, end) + upstream.rows("added", new_start, new_end)
    return rows


def _entry(item: Json, blocks: list[Block]) -> Entry:
    content = tuple((block.role, block.kind, block.call_id, block.text, repr(block.arguments)) for block in blocks)
    role = "result" if any(block.kind == "result" for block in blocks) else blocks[0].role if blocks else ""
    preview = " · ".join(map(_preview, blocks[-3:]))
    return Entry(item, role, preview, sum(map(estimate, blocks)), content)


def _preview(block: Block) -> str:
    if block.kind == "call":
        return wording.one_line(f"{block.name} {ToolCall.of(block).target}", 120)
    return wording.one_line(block.text, 120) if block.text and block.kind != "thinking" else f"({block.kind})"


def _without(value: Any, items: list[Json]) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: _without(each, items) for key, each in value.items() if each != items}
