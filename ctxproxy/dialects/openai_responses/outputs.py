"""Giving every call its output. Unlike the other APIs, this one lets a client send an output late, or twice."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ctxproxy.dialects.drafts import Draft, Live, edited
from ctxproxy.dialects.messages import Block
from ctxproxy.dialects.openai_responses import calls, content
from ctxproxy.dialects.shapes import as_dict, as_text, without
from ctxproxy.jsonio import Json


@dataclass(slots=True)
class _Step:
    said: list[Draft] = field(default_factory=list)
    outputs: list[Draft] = field(default_factory=list)
    rest: list[Draft] = field(default_factory=list)


def pair_calls(drafts: list[Draft], live: Live, *, at_once: bool) -> list[Draft]:
    """`at_once` is for DeepSeek, which refuses a message between a call and its output."""
    asked_by = _own_pairs(live)
    steps = [_Step()]
    latest: dict[str, tuple[Block, _Step]] = {}
    kept: set[int] = set()
    answered: set[Block] = set()
    moved_up: dict[Block, Draft] = {}
    for draft in drafts:
        block, step = draft.blocks[0], steps[-1]
        if draft.role == "assistant":
            if step.outputs or step.rest:
                steps.append(step := _Step())
            step.said.append(draft)
            kept.add(id(draft.item))
            if block.kind == "call":
                latest[block.call_id] = block, step
        elif block.kind != "result":
            step.rest.append(draft)
        else:
            call, call_step = latest.get(block.call_id, (None, None))
            asker = asked_by.get(id(draft.item))
            own_pair = draft.item in live and (id(asker) in kept if asker else call is None)
            own_place = own_pair and bool(step.rest) and live.adjacent(step.rest[-1].item, draft.item)
            if call and call_step is step and call not in answered and not own_place:
                if at_once and not own_pair:
                    moved_up.setdefault(call, draft)
                    continue
                step.outputs.append(draft)
            elif own_pair:
                step.rest.append(draft)
            else:
                continue
            if call:
                answered.add(call)
    return [draft for step in steps for draft in (*_closed(step.said, answered, moved_up), *step.outputs, *step.rest)]


def _own_pairs(live: Live) -> dict[int, Json | None]:
    """The item that each output of the request answers; None where the server holds it."""
    latest: dict[str, Json] = {}
    reference: Json | None = None
    pairs: dict[int, Json | None] = {}
    for item in live.items:
        kind = as_text(item.get("type"))
        if kind in calls.OUTPUT_OF:
            latest[calls.call_id(item)] = item
        elif kind in calls.OUTPUTS:
            pairs[id(item)] = latest.get(calls.call_id(item), reference)
        elif content.is_reference(item):
            reference = item
    return pairs


def _closed(said: list[Draft], answered: set[Block], moved_up: dict[Block, Draft]) -> Iterator[Draft]:
    """Each run of calls, followed by the outputs that do not come later."""
    missing: list[Draft] = []
    for draft in said:
        block = draft.blocks[0]
        if block.kind != "call":
            yield from missing
            missing = []
        elif block not in answered:
            missing.append(moved_up.get(block) or Draft.of(content.interrupted(block)))
        yield draft
    yield from missing


def pair_hosted_calls(drafts: list[Draft], live: Live) -> list[Draft]:
    """Drops what points at an item of the server's that was cut: an output, an approval, a calling program."""
    in_request = {name for item in live.items for name in _names(item)}
    present: set[str] = set()

    def is_cut(name: object, item: Json) -> bool:
        # What the request names and does not hold is on the server.
        return isinstance(name, str) and name not in present and (name in in_request or item not in live)

    kept: list[Draft] = []
    for draft in drafts:
        block, item = draft.blocks[0], draft.item
        if block.kind == "other":
            if is_cut(item.get("call_id") if _is_output(item) else item.get("approval_request_id"), item):
                continue
            present.update(_names(item))
        elif block.kind in ("call", "result") and is_cut(as_dict(item.get("caller")).get("caller_id"), item):
            draft = draft.holding([edited(block, without(block.part.value, "caller"))])
        kept.append(draft)
    return kept


def _is_output(item: Json) -> bool:
    return as_text(item.get("type")).endswith("_output")


def _names(item: Json) -> tuple[str, ...]:
    return () if _is_output(item) else (as_text(item.get("id")), as_text(item.get("call_id")))
