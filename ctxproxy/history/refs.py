"""Turns, and the names that people give to places in a conversation."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import STEP_KINDS, Node

_NUMBERED = re.compile(r"([0-9]{1,9})(?:\.([0-9]{1,9}))?")


@dataclass(frozen=True)
class Turn:
    steps: list[Node]

    @property
    def first(self) -> Node:
        return self.steps[0]

    @property
    def number(self) -> int:
        return self.first.turn

    @property
    def prompt(self) -> str:
        return self.first.text or ""


def steps_of(branch: Sequence[Node]) -> list[Node]:
    return [node for node in branch if node.kind in STEP_KINDS]


def turns_of(branch: Sequence[Node]) -> list[Turn]:
    return [Turn(list(steps)) for _, steps in groupby(steps_of(branch), key=lambda node: node.turn)]


def is_numbered(ref: str) -> bool:
    return ref == "last" or _NUMBERED.fullmatch(ref) is not None


def numbered_steps(branch: Sequence[Node], ref: str) -> list[Node]:
    """The steps that `3`, `3.2` or `last` names on a branch."""
    turns = turns_of(branch)
    found = _NUMBERED.fullmatch(ref)
    if turns and not found and ref == "last":
        return turns[-1].steps
    turn = next((turn for turn in turns if found and turn.number == int(found[1])), None)
    if found is None or turn is None:
        raise CtxproxyError(f"There is no {'turn' if is_numbered(ref) else 'frame or mark'} {ref}. {_listing(turns)}")
    if found[2] is None:
        return turn.steps
    steps = [step for step in turn.steps if step.step == int(found[2])]
    if not steps:
        first, last = turn.steps[0].ref, turn.steps[-1].ref
        existing = f"only step {first}" if first == last else f"steps {first} to {last}"
        raise CtxproxyError(f"There is no step {ref}. Turn {turn.number} has {existing}; `ctxproxy frames` lists them.")
    return steps


def _listing(turns: Sequence[Turn]) -> str:
    if not turns:
        return "This branch has no turns. `ctxproxy log --all` shows the others."
    existing = "only turn 1" if len(turns) == 1 else f"turns 1 to {turns[-1].number}"
    return f"This branch has {existing}; `ctxproxy log` lists them."
