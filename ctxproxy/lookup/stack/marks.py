"""The marks that a conversation can pop to."""

from dataclasses import dataclass

from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Node
from ctxproxy.history.moves import without_notes
from ctxproxy.history.pops import own_steps, pops_on
from ctxproxy.lookup.sizes import in_context, size_after
from ctxproxy.lookup.stack.callers import Caller
from ctxproxy.store import Store
from ctxproxy.text import wording


@dataclass(frozen=True)
class Target:
    name: str
    step: Node
    snapshot: str | None
    is_open: bool = False
    """The agent set it, and no pop has gone back to it."""


class Stack:
    def __init__(self, store: Store, caller: Caller) -> None:
        self._store, self._caller = store, caller
        self.branch = store.nodes.path(caller.step.id)
        pops = pops_on(self.branch, store.rules.substitutions(caller.session.id))
        # The point after a pop's last step is still there, even where that step is hidden.
        self._popped = {step.id for pop in pops for step in pop.steps if step.id != pop.last.id}
        self._present = {node.id for node in in_context(self.branch)}
        # A subagent may have been given its parent's history, and the marks in it are not its own.
        mine = [step for step in own_steps(self.branch) if _is_alike(step, caller.step)]
        places, used = {step.id: at for at, step in enumerate(mine)}, {pop.mark.id for pop in pops}
        found = sorted(store.marks.of_steps(list(places)), key=lambda mark: (places[mark.step], mark.time))
        self._marks = [
            Target(mark.name, mine[places[mark.step]], mark.snapshot, mark.step not in used) for mark in found
        ]

    @property
    def open(self) -> list[Target]:
        """Oldest first."""
        return [each for each in self._marks if each.is_open and self._is_seen(each.step)]

    def target(self, name: str | None) -> Target:
        """Where `pop` goes back to. A mark that was set beside the call of `pop` is for the work that follows."""
        caller = self._caller
        earlier = [each for each in self._marks if not (caller.is_open and each.step.id == caller.step.id)]
        earlier = [each for each in earlier if each.step.id not in self._popped]
        found = [each for each in earlier if (each.name == name if name else each.is_open)] or self._persons(name)
        if not found:
            names = [*dict.fromkeys(each.name for each in reversed(earlier) if self._is_seen(each.step))]
            missing = f"no mark named {name!r}" if name else "no open mark"
            others = f" To go back to an earlier one, give its name: {wording.listed(names, 10)}." if names else ""
            raise CtxproxyError(
                f"Nothing was popped: this conversation has {missing}. Call `mark` before the work that you will want"
                f" to drop.{others}"
            )
        if not self._is_seen(found[-1].step):
            raise CtxproxyError(
                f"Nothing was popped: the conversation was compacted after the mark {found[-1].name!r}, so that point"
                " is gone. Set a new mark."
            )
        return found[-1]

    def steps_after(self, target: Target) -> list[Node]:
        """Up to and with the caller's."""
        steps = own_steps(self.branch)
        return steps[[step.id for step in steps].index(target.step.id) + 1 :]

    def tokens_between(self, target: Target, last: Node) -> int:
        """What the steps after the mark, up to and with `last`, have added to the context."""
        store, session = self._store, self._caller.session
        if last.kind != "subagent":
            then, now = (size_after(store, session, step.id) for step in (target.step, last))
        else:
            # Only the requests of a subagent are measured, and each holds all of the step before it.
            later = self.steps_after(target) or [last]
            then, now = (store.frames.get(step.id).context_tokens for step in (later[0], later[-1]))
        return max(now - then, 0) if now and then else 0

    def _is_seen(self, step: Node) -> bool:
        return step.id in self._present and step.id not in self._popped

    def _persons(self, name: str | None) -> list[Target]:
        """A mark of `ctxproxy mark`."""
        caller, nodes = self._caller, self._store.nodes
        mark = self._store.marks.find(caller.session.workspace, name) if name else None
        step_id = without_notes(nodes, mark.node) if mark and mark.node and nodes.has(mark.node) else None
        steps = [step for step in own_steps(self.branch) if step.id == step_id and _is_alike(step, caller.step)]
        return [Target(mark.name, step, mark.snapshot) for step in steps if mark and step.id not in self._popped]


def _is_alike(step: Node, caller: Node) -> bool:
    if caller.kind == "subagent":
        return step.kind == "subagent" and step.conversation == caller.conversation
    return step.kind != "subagent"
