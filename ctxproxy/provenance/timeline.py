"""The states that a folder has been in, and where an operation or a fork got its files from."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ctxproxy.lookup.forks import start_of
from ctxproxy.store import Operation, Span, Store


@dataclass(eq=False)
class Timeline:
    """One folder's snapshots, oldest first. The three lists run in parallel."""

    workspace: str
    trees: list[str]
    spans: list[Span | None]
    """What led to each tree. None for the first, and after a gap that `rm` or retention has left."""
    seqs: list[int]
    forked_at: "State | None" = None
    steps: dict[int, set[str]] = field(default_factory=dict)
    """By span, the steps whose tools were running."""

    def at(self, seq: int) -> "State":
        """As it was after that span."""
        return State(self, max(bisect_right(self.seqs, seq) - 1, 0))


class State(NamedTuple):
    timeline: Timeline
    at: int

    @property
    def tree(self) -> str:
        return self.timeline.trees[self.at]

    @property
    def span(self) -> Span | None:
        return self.timeline.spans[self.at]

    @property
    def steps(self) -> set[str]:
        return self.timeline.steps.get(self.span.seq, set()) if self.span else set()

    @property
    def previous(self) -> "State | None":
        """A fork's first state follows that of its original."""
        return State(self.timeline, self.at - 1) if self.at else self.timeline.forked_at


class Timelines:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._loaded: dict[str, Timeline] = {}

    def latest(self, workspace: str) -> State | None:
        timeline = self._timeline(workspace)
        return State(timeline, len(timeline.trees) - 1) if timeline.trees else None

    def operation(self, state: State) -> Operation | None:
        span = state.span
        return self._store.rules.find(span.operation) if span and span.operation else None

    def source(self, state: State) -> State | None:
        """If an operation made this state: the one that it went back to, or that of the fork which it picked."""
        operation, span = self.operation(state), state.span
        if operation is None or span is None:
            return None
        if operation.kind == "pick":
            return self._picked(operation, state.timeline, span)
        back_to = operation.back_to
        if back_to is None and operation.undoes and (undone := self._store.rules.find(operation.undoes)):
            back_to = undone.mark
        return None if back_to is None else state.timeline.at(min(back_to, span.seq - 1))

    def before(self, state: State) -> Iterator[State]:
        """Every earlier state, newest first, with those of the forks that were picked."""
        seen, waiting = set(), [state.previous]
        while waiting:
            if (each := waiting.pop()) and each not in seen:
                seen.add(each)
                yield each
                waiting += [each.previous]
                if (source := self.source(each)) and source.timeline is not each.timeline:
                    waiting += [source]

    def _picked(self, pick: Operation, into: Timeline, span: Span) -> State | None:
        if fork := self._store.sessions.find(pick.details["fork"]):
            workspace: str | None = fork.workspace
        else:
            steps = reversed(self._store.nodes.path(pick.view_after.head))
            workspace = next((step.workspace for step in steps if step.workspace != into.workspace), None)
        if workspace in (None, into.workspace) or not (theirs := self._timeline(str(workspace))).trees:
            return None
        if fork is None and theirs.forked_at is None:
            # Where a removed fork began is no longer recorded. It was at this state or before it.
            theirs.forked_at = into.at(min(pick.back_to or 0, theirs.seqs[0]))
        return theirs.at(span.seq)

    def _timeline(self, workspace: str) -> Timeline:
        if workspace in self._loaded:
            return self._loaded[workspace]
        store = self._store
        timeline = self._loaded[workspace] = Timeline(workspace, [], [], [])

        def add(tree: str, span: Span | None, seq: int) -> None:
            if span or timeline.trees[-1:] != [tree]:
                timeline.trees.append(tree)
                timeline.spans.append(span)
                timeline.seqs.append(seq)

        fork = next((each for each in store.sessions.recent(workspace) if each.fork == "folder"), None)
        start = start_of(store, fork) if fork else None
        if start:
            add(start.details["tree"], None, start.mark)
        for span in store.spans.after(workspace, start.mark if start else 0):
            add(span.before, None, span.seq - 1)
            add(span.after, span, span.seq)
        for owner in store.spans.owners_of([span.seq for span in timeline.spans if span]):
            timeline.steps.setdefault(owner.span, set()).add(owner.step)
        if last := store.spans.last_seen(workspace):
            add(last, None, store.spans.newest_seq())
        if start and (original := self._timeline(start.details["source"])).trees:
            left_at = start.details["replaces"]["from"]
            timeline.forked_at = None if left_at is None else original.at(left_at)
        return timeline
