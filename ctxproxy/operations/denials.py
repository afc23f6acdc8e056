"""The tools that a headless agent was not allowed to use. It exits with 0 all the same, having changed nothing."""

import re
from typing import TypedDict

from ctxproxy.dialects import DIALECTS
from ctxproxy.history.model import Node, Session
from ctxproxy.history.refs import steps_of
from ctxproxy.lookup.exchanges import blocks_of
from ctxproxy.store import Store
from ctxproxy.text import wording

_DENIAL = re.compile(
    r"haven.t granted|(needs|requires) approval|rejected permission|read-only sandbox|read-only file system"
    r"|(denied|rejected) by (the )?(user|policy)",
    re.IGNORECASE,
)
_LONGEST_DENIAL = 1500
"""A longer result is a file or a log that happens to have those words."""
_CHANGES_FILES = re.compile(r"(write|edit|replace|apply_patch|bash|(run_)?shell|exec)(_file|_command)?", re.IGNORECASE)


class Denial(TypedDict):
    tool: str
    reason: str


def denials(store: Store, fork: Session, printed: str) -> list[Denial]:
    """One for each tool. `printed` is the agent's own output."""
    inherited = [step for step in steps_of(store.nodes.path(fork.base)) if step.kind == "main"]
    own = [step for step in steps_of(store.nodes.path(fork.head)) if step.kind == "main" and step not in inherited]
    reasons: dict[str, str] = {}
    if inherited and own and inherited[-1].agent == own[0].agent:
        # Gemini CLI does not offer the model a tool that would need approval.
        missing = _tools(store, inherited[-1]) - _tools(store, own[0])
        reasons |= dict.fromkeys(sorted(filter(_CHANGES_FILES.fullmatch, missing)), "It was not offered to the model.")
    for step in own:
        blocks = blocks_of(store, step)
        for call, following in zip(blocks, [*blocks[1:], None], strict=False):
            if call.kind != "call":
                continue
            if following and following.kind == "result":
                told = following.text if len(following.text) < _LONGEST_DENIAL else ""
            else:
                told = printed  # OpenCode ends the turn there, so no result is sent.
            if line := next(filter(_DENIAL.search, told.splitlines()), None):
                reasons.setdefault(call.name, wording.one_line(re.sub(r"\x1b\[[\d;]*m", "", line), 300))
    return [Denial(tool=tool, reason=reason) for tool, reason in reasons.items()]


def _tools(store: Store, step: Node) -> set[str]:
    return set(DIALECTS[store.frames.get(step.id).dialect].tools(store.frames.whole_request(step.id)))
