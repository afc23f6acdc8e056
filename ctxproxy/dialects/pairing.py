"""Giving every tool call its result, where the API wants that in the very next message."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from ctxproxy.dialects.drafts import Draft, Live, keeping
from ctxproxy.dialects.messages import Block, results_by_call
from ctxproxy.jsonio import encode


@dataclass(slots=True)
class Round:
    """A run of assistant items, and all that follows up to the next."""

    said: list[Draft] = field(default_factory=list)
    heard: list[Draft] = field(default_factory=list)
    answers: dict[Block, Block] = field(default_factory=dict)
    """Each call's result, in the order of the calls."""


def paired_rounds(
    drafts: Sequence[Draft], interrupted: Callable[[Block], Block], *, continues: bool = False
) -> Iterator[Round]:
    """Rounds in which `heard` opens with one result for each call, and holds no other.

    Results that had to be moved or made up share one draft. `continues` says that the server holds the calls that
    the first results answer.
    """
    for round_ in _rounds(drafts):
        if continues and not round_.said:
            yield round_
            continue
        results = _of_kind(round_.heard, "result")
        # Where ids repeat or are absent, a result belongs to the latest item that could have asked for it.
        calls = _of_kind(round_.said[::-1], "call")
        if not calls and not results:
            yield round_
            continue
        found = results_by_call(calls, results)
        said: list[Draft] = []
        answers: dict[Block, Block] = {}
        awaited = False
        for draft in round_.said:
            if answers and not awaited:
                yield Round(said, _results_first(answers, []), answers)
                said, answers = [], {}
            said.append(draft)
            for call in draft.of_kind("call"):
                answers[call] = found.get(call) or interrupted(call)
                awaited = awaited or call in found
        yield Round(said, _results_first(answers, round_.heard), answers)


def make_ids_unique(drafts: list[Draft], live: Live, with_call_id: Callable[[Block, str], Block]) -> None:
    """A step brought in from the store may be in the conversation already. The later copy gets other ids.

    Works in place, and comes before pairing. Ids that repeat within the live request are the host's habit, and stay.
    """
    seen: dict[str, Block] = {}
    renamed: dict[str, str] = {}
    copies: dict[str, int] = {}
    for draft in drafts:
        for index, block in enumerate(draft.blocks):
            if not block.call_id:
                continue
            if block.kind == "call":
                first = seen.setdefault(block.call_id, block)
                if first is block or (first.item in live and block.item in live):
                    renamed.pop(block.call_id, None)
                else:
                    copies[block.call_id] = copies.get(block.call_id, 0) + 1
                    renamed[block.call_id] = _other_id(block.call_id, copies[block.call_id])
            if block.call_id in renamed:
                draft.blocks[index] = with_call_id(block, renamed[block.call_id])


def _other_id(call_id: str, copy: int) -> str:
    # As long as the old one: Mistral wants exactly nine characters, and OpenAI has a limit.
    return f"{call_id[:-8]}{zlib.crc32(encode(call_id), copy):08x}"


def _rounds(drafts: Sequence[Draft]) -> list[Round]:
    rounds: list[Round] = []
    for draft in drafts:
        if not rounds or (draft.role == "assistant" and (rounds[-1].heard or not rounds[-1].said)):
            rounds.append(Round())
        (rounds[-1].said if draft.role == "assistant" else rounds[-1].heard).append(draft)
    return rounds


def _of_kind(drafts: Sequence[Draft], kind: str) -> list[Block]:
    return [block for draft in drafts for block in draft.blocks if block.kind == kind]


def _results_first(answers: dict[Block, Block], heard: list[Draft]) -> list[Draft]:
    wanted = set(answers.values())
    if len(heard) == 1 and len(heard[0].blocks) == len(wanted) and wanted.issuperset(heard[0].blocks):
        return heard
    heard = keeping(heard, lambda block: block.kind != "result" or block in wanted)
    leading = [block for draft in heard for block in draft.blocks][: len(wanted)]
    if set(leading) == wanted:
        return heard
    results = list(answers.values())
    return [Draft(results[0].item, "user", results), *keeping(heard, lambda block: block.kind != "result")]
