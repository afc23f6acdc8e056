"""A pop hides the steps between a mark and itself from the model. They stay on the branch, as their files do.

It is stored as a stub on its last step, so undo, forks and exports treat it as any other stub, and it holds only on a
branch that has that step.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, cast

from ctxproxy.agents import Profile, profile_named
from ctxproxy.agents.claims import is_refusal
from ctxproxy.dialects import Block, Dialect
from ctxproxy.dialects.messages import results_by_call
from ctxproxy.history.model import STEP_KINDS, Node

if TYPE_CHECKING:
    from ctxproxy.history.splice import Owned

LastStep = Literal["kept", "unsigned", "hidden"]
"""What becomes of a pop's last step. The one that called `pop` stays, since its call holds the summary. It is
`unsigned`, and loses its thinking, where the signature covers the hidden steps."""

_KEY = re.compile(r"pop:([0-9]{1,9}):(kept|unsigned|hidden)")
_LASTING_TOOL = re.compile(r"ask_?user|^question$|user_input|plan_?mode|tool_?search", re.IGNORECASE)
"""These give the person's answers, or the definitions of tools that the model may call again."""
_REPORT = re.compile("<task-notification>|<subagent_notification>")


@dataclass(frozen=True)
class Popped:
    mark: Node
    """The last step that stays as it was."""
    steps: list[Node]
    """Those that are hidden."""
    last: Node
    last_step: LastStep
    note: str
    """The summary, where no call of the last step holds it."""


def pop_key(steps_between: int, last_step: LastStep) -> str:
    """It counts steps and names none, since an import gives them new ids."""
    return f"pop:{steps_between}:{last_step}"


def is_pop(key: str) -> bool:
    return key.startswith("pop:")


def own_steps(branch: Sequence[Node]) -> list[Node]:
    """Of the main conversation's branch, or of a subagent's."""
    return [node for node in branch if node.kind in (*STEP_KINDS, "subagent")]


def pops_on(branch: Sequence[Node], substitutions: Mapping[tuple[str, str], str]) -> list[Popped]:
    """Oldest first."""
    stored = [(owner, found, note) for (owner, key), note in substitutions.items() if (found := _KEY.fullmatch(key))]
    steps = own_steps(branch) if stored else []
    places = {step.id: at for at, step in enumerate(steps)}
    pops = []
    for owner, key, note in stored:
        if (end := places.get(owner, 0)) > int(key[1]):
            start = end - int(key[1])
            hidden = steps[start : end + (key[2] == "hidden")]
            pops.append(Popped(steps[start - 1], hidden, steps[end], cast(LastStep, key[2]), note))
    return sorted(pops, key=lambda pop: places[pop.last.id])


def popped_steps(branch: Sequence[Node], substitutions: Mapping[tuple[str, str], str]) -> set[str]:
    return {step.id for pop in pops_on(branch, substitutions) for step in pop.steps}


def without_popped(
    blocks: Sequence["Owned"],
    pops: Sequence[Popped],
    dialect: Dialect,
    carried: Callable[["Owned", Profile], Iterable[Block]],
) -> Iterator["Owned"]:
    """`carried` gives what stays of a block that is cut, because the agent will not send it again."""
    hidden = {step.id: profile_named(step.agent) for pop in pops for step in pop.steps}
    unsigned = {pop.last.id for pop in pops if pop.last_step == "unsigned"}
    by_step: dict[str, list[Block]] = {}
    for each in blocks:
        by_step.setdefault(each.owner, []).append(each.block)
    staying = {block for step, profile in hidden.items() for block in _outlasting(by_step.get(step, ()), profile)}
    notes = _notes(blocks, pops)
    for at, each in enumerate(blocks):
        if each.owner in hidden and each.block not in staying:
            profile = hidden[each.owner]
            typed = map(dialect.user_text, profile.typed_within(each.block))
            yield from (replace(each, block=block) for block in (*typed, *carried(each, profile)))
        elif each.block.kind != "thinking" or each.owner not in unsigned:
            yield each
        if at in notes:
            yield replace(each, block=dialect.user_text(notes[at]))


def _notes(blocks: Sequence["Owned"], pops: Sequence[Popped]) -> dict[int, str]:
    """The summaries that no call holds, each by the place of the block that it follows."""
    notes = {}
    for pop in (pop for pop in pops if pop.note):
        around = (other for other in pops if other is not pop and other.mark.seq <= pop.mark.seq)
        hidden = {step.id for step in pop.steps}
        places = [at for at, each in enumerate(blocks) if each.owner in hidden]
        # With no answer left to hide, a compaction has already summed it up.
        has_answers = any(blocks[at].block.role == "assistant" for at in places)
        if has_answers and not any(pop.last in other.steps for other in around):
            notes[places[-1]] = pop.note
    return notes


def _outlasting(blocks: Sequence[Block], profile: Profile) -> Iterator[Block]:
    """Of one hidden step's blocks, those that stay whole: what the person typed, and the calls that they answered."""
    for block in blocks:
        if block.role == "assistant":
            break
        is_report = _REPORT.search(block.text) and profile.voice(block, None, None) == "notice"
        if block.role == "user" and block.kind != "result" and not is_report:
            yield block
    calls, results = ([block for block in blocks if block.kind == kind] for kind in ("call", "result"))
    for call, result in results_by_call(calls, results).items():
        if _LASTING_TOOL.search(call.name) or (result.is_error and is_refusal(result)):
            yield from (call, result)
