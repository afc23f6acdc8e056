"""Rounds that need no repair, so that `join` works on the seams of a long conversation and not on all of it."""

from collections.abc import Sequence
from dataclasses import dataclass

from ctxproxy.dialects.anthropic import content, markers
from ctxproxy.dialects.drafts import Draft, Live, regroup
from ctxproxy.dialects.messages import Block
from ctxproxy.dialects.shapes import dicts
from ctxproxy.jsonio import Json


@dataclass(frozen=True, slots=True)
class SoundRound:
    """A whole assistant message and the whole user message that answers it, with no cache marker in either."""

    blocks: list[Block]
    drafts: list[Draft]
    messages: list[Json]


def set_aside(blocks: Sequence[Block], live: Live) -> tuple[list[Block], dict[int, list[SoundRound]]]:
    """The blocks to repair, and the other rounds by the `id` of the item that they come before.

    The first and the last round of each unbroken run stay, since repairing a seam may change its neighbours.
    """
    blocks = list(blocks)
    # A stored step may repeat a call's id, a server tool's result may come rounds after its call, and a
    # summary may replace the rounds before it.
    ids = [block.call_id for block in blocks if block.kind == "call"]
    if len(set(ids)) < len(ids) or not {"other", "summary"}.isdisjoint([block.kind for block in blocks]):
        return blocks, {}
    kept: list[Block] = []
    aside: dict[int, list[SoundRound]] = {}
    at = 0
    while at < len(blocks):
        run: list[SoundRound] = []
        while (round_ := _round_at(blocks, at)) and _follows(round_, run, live):
            run.append(round_)
            at += len(round_.blocks)
        if len(run) > 2:
            aside[id(run[-1].drafts[0].item)], run = run[1:-1], [run[0], run[-1]]
        kept += [block for round_ in run for block in round_.blocks] + blocks[at : at + 1]
        at += 1
    return kept, aside


def _follows(round_: SoundRound, run: list[SoundRound], live: Live) -> bool:
    """A run is a stretch of the request in hand with nothing cut from it, or else is all from the store."""
    said, heard, before = round_.drafts[0].item, round_.drafts[1].item, run[-1].drafts[1].item if run else None
    if live.adjacent(said, heard):
        return before is None or live.adjacent(before, said)
    return not any(item is not None and item in live for item in (before, said, heard))


def _round_at(blocks: list[Block], at: int) -> SoundRound | None:
    if at == len(blocks) or (first := blocks[at]).role != "assistant":
        return None
    # Blocks never change, and the next request of a conversation is made of the same objects.
    known: SoundRound | None = first.part.round
    if known and blocks[at : at + len(known.blocks)] == known.blocks:
        return known
    middle = at + first.part.siblings
    own = blocks[at : middle + blocks[middle].part.siblings] if middle < len(blocks) else []
    drafts = regroup(own)
    if not _is_sound(drafts):
        return None
    known = first.part.round = SoundRound(own, drafts, [content.message(draft) for draft in drafts])
    return known


def _is_sound(drafts: list[Draft]) -> bool:
    if [draft.role for draft in drafts if draft.complete] != ["assistant", "user"] or len(drafts) != 2:
        return False
    said, heard = drafts
    calls, results = said.of_kind("call"), heard.of_kind("result")
    return (
        [call.call_id for call in calls] == [result.call_id for result in results]
        and said.blocks[-1].kind != "thinking"
        and heard.blocks[: len(results)] == results
        and all(_is_plain(block) for block in (*said.blocks, *heard.blocks))
    )


def _is_plain(block: Block) -> bool:
    part = content.wire(block)
    if block.part.ours or markers.has_marker(block) or any(map(content.is_reference, dicts(part.get("content")))):
        return False
    match block.kind:
        case "call" | "result":
            return bool(block.call_id) and not isinstance(part.get("content"), dict)
        case "text":
            return bool(block.text.strip())
        case "thinking":
            return bool(part.get("signature") or part.get("data"))
    return block.kind == "media"
