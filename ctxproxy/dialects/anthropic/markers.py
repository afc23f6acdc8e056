"""Cache markers: at most four, the hour-long ones first, and placed so that the kept prefix is read from the cache."""

from typing import Any

from ctxproxy.dialects.anthropic.content import wire
from ctxproxy.dialects.drafts import Draft, Live, edited
from ctxproxy.dialects.messages import Block
from ctxproxy.dialects.shapes import as_dict, as_list, dicts, without
from ctxproxy.jsonio import Json

_KEY = "cache_control"
_LIMIT = 4


class _Slot:
    __slots__ = ("draft", "index", "markers")

    def __init__(self, draft: Draft, index: int) -> None:
        self.draft, self.index = draft, index
        self.markers = _markers(draft.blocks[index].part.value)

    @property
    def block(self) -> Block:
        return self.draft.blocks[self.index]

    @property
    def can_carry(self) -> bool:
        return self.block.kind != "thinking" and bool(wire(self.block))

    def set(self, marker: Json | None) -> None:
        part = _unmarked(wire(self.block))
        self.draft.blocks[self.index] = edited(self.block, {**part, _KEY: marker} if marker else part)
        self.markers = [marker] if marker else []


def unmarked_message(message: Json) -> Json:
    parts = as_list(message.get("content"))
    return {**message, "content": [_unmarked(part) for part in parts]} if any(map(_markers, parts)) else message


def place(drafts: list[Draft], body: Json, live: Live) -> None:
    """Settles the markers of `drafts`, in place."""
    slots = [_Slot(draft, index) for draft in drafts for index in range(len(draft.blocks))]
    for slot in slots:
        if slot.markers and slot.block.item not in live:
            slot.set(None)
    _move_cut_markers(slots, live)

    head = [marker for part in (*dicts(body.get("tools")), *dicts(body.get("system"))) for marker in _markers(part)]
    automatic = [body[_KEY]] if isinstance(body.get(_KEY), dict) else []
    marked = [slot for slot in slots if slot.markers]
    free = _LIMIT - len(head) - len(automatic) - sum(len(slot.markers) for slot in marked)
    while free < 0 and marked:
        free += len(marked[0].markers)
        marked.pop(0).set(None)
    if free > 0:
        _mark_last_stored(slots, live, head, automatic)

    short_seen = not all(map(_is_long, head))
    for slot in slots:
        for marker in slot.markers:
            if short_seen and _is_long(marker):
                slot.set(without(marker, "ttl"))
            short_seen = short_seen or not _is_long(marker)


def _move_cut_markers(slots: list[_Slot], live: Live) -> None:
    """Each goes to the last block kept before it, or else to the very last."""
    kept = {(id(slot.block.item), slot.block.part.index): slot for slot in slots}
    last = next((slot for slot in reversed(slots) if slot.can_carry), None)
    earlier: list[_Slot] = []
    for item in live.items:
        parts = item.get("content")
        for index, part in enumerate(parts if isinstance(parts, list) else [parts]):
            if slot := kept.get((id(item), index)):
                earlier.append(slot)
            elif last and (markers := _markers(part)):
                heir = next((each for each in reversed(earlier) if each.can_carry), last)
                if not heir.markers:
                    heir.set(markers[-1])


def _mark_last_stored(slots: list[_Slot], live: Live, head: list[Json], automatic: list[Json]) -> None:
    for position, slot in reversed(list(enumerate(slots))):
        if slot.block.item in live or slot.block.part.ours or not slot.can_carry:
            continue
        # A copy of its neighbour cannot break the order of lifetimes.
        later = [marker for each in slots[position:] for marker in each.markers] + automatic
        earlier = head + [marker for each in slots[:position] for marker in each.markers]
        if (neighbours := later or earlier[::-1]) and not slot.markers:
            slot.set(without(neighbours[0], "scope"))
        return


def _markers(part: Any) -> list[Json]:
    """Those on a block, and on the blocks inside a tool result."""
    if not isinstance(part, dict) or (_KEY not in part and not isinstance(part.get("content"), list)):
        return []
    return [marker for each in (*dicts(part.get("content")), part) if (marker := as_dict(each.get(_KEY)))]


def _unmarked(part: Any) -> Any:
    if not _markers(part):
        return part
    inner = part.get("content")
    nested = {"content": [_unmarked(each) for each in inner]} if isinstance(inner, list) else {}
    return {**without(part, _KEY), **nested}


def _is_long(marker: Json) -> bool:
    return marker.get("ttl") == "1h"
