"""Giving every tool call its result, where the API wants that in the very next message."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from ctxproxy.dialects.base import Block
from ctxproxy.dialects.drafts import Draft, keeping


@dataclass(slots=True)
class Round:
    """A run of assistant items, and all that follows up to the next."""

    said: list[Draft] = field(default_factory=list)
    heard: list[Draft] = field(default_factory=list)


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
        answers = _answers(round_)
        said: list[Draft] = []
        for draft in round_.said[:-1]:
            said.append(draft)
            calls = _calls(said)
            if calls and not any(call in answers for call in calls):
                yield Round(said, _results_first([interrupted(call) for call in calls], []))
                said = []
        said += round_.said[-1:]
        results = [answers.get(call) or interrupted(call) for call in _calls(said)]
        yield Round(said, _results_first(results, round_.heard))


def _rounds(drafts: Sequence[Draft]) -> list[Round]:
    rounds: list[Round] = []
    for draft in drafts:
        if not rounds or (draft.role == "assistant" and (rounds[-1].heard or not rounds[-1].said)):
            rounds.append(Round())
        (rounds[-1].said if draft.role == "assistant" else rounds[-1].heard).append(draft)
    return rounds


def _calls(drafts: Sequence[Draft]) -> list[Block]:
    return [call for draft in drafts for call in draft.of_kind("call")]


def _answers(round_: Round) -> dict[Block, Block]:
    results = [result for draft in round_.heard for result in draft.of_kind("result")]
    # Where ids repeat or are absent, a result belongs to the latest item that could have asked for it.
    calls = _calls(round_.said[::-1])
    answers: dict[Block, Block] = {}
    for fits in (_same_id, _same_name):
        for call in calls:
            if call not in answers and (result := next((each for each in results if fits(call, each)), None)):
                answers[call] = result
                results.remove(result)
    return answers


def _same_id(call: Block, result: Block) -> bool:
    return bool(call.call_id) and call.call_id == result.call_id


def _same_name(call: Block, result: Block) -> bool:
    return not (call.call_id and result.call_id) and result.name in ("", call.name)


def _results_first(results: list[Block], heard: list[Draft]) -> list[Draft]:
    wanted = set(results)
    heard = keeping(heard, lambda block: block.kind != "result" or block in wanted)
    leading = [block for draft in heard for block in draft.blocks][: len(results)]
    if set(leading) == wanted:
        return heard
    rest = keeping(heard, lambda block: block.kind != "result")
    return [Draft(results[0].item, "user", results), *rest]
