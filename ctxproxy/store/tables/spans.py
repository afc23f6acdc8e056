"""How each workspace changed from one snapshot to the next, and whose tools were running meanwhile."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ctxproxy.store.database import IN_LIST, Database
from ctxproxy.store.rows import Table, cell, current_number, next_number

State = Literal["call", "job", "brief", "stray", "idle"]
"""What the agent had running.

`call`: a process of the call. `job`: the same, after the call's result had come. `brief`: a process too short-lived to
tell whose it was. `stray`: some other process. `idle`: none.
"""
Stretch = tuple[int, State]
"""A state, and since when, in nanoseconds."""
Doubt = Literal["interrupted", "late"]


@dataclass(slots=True)
class Span:
    seq: int
    workspace: str
    before: str
    after: str
    time: float
    operation: str | None = None
    session: str | None = None
    """The session of that operation."""
    tag: str | None = None
    """Names the restore that made it, in that restore's journal."""
    git_before: str | None = None
    git_after: str | None = None
    """Records of the git state, if it changed. Then `before` and `after` may be the same."""


@dataclass(slots=True)
class Owner:
    span: int
    frame: str
    step: str
    """The frame itself, or the step that started its subagent."""
    session: str
    doubt: Doubt | None = None
    """`interrupted`: no result came to say when the tool stopped. `late`: a rewind had already dropped the step."""
    evidence: dict[str, State] | None = None
    """The state in which each path changed, where that was not `call`. None if the agent's processes were not seen."""


@dataclass(slots=True)
class Running:
    """A frame whose tool calls may be at work."""

    frame: str
    step: str
    session: str
    workspace: str
    client: str
    since: float
    stretches: list[Stretch] | None = None
    proxy: str | None = None
    """The proxy that keeps `stretches` up to date."""
    is_job: bool = False
    """Its results have come, and one of its processes lives on."""


class Spans:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._spans = Table(database, "spans", Span)
        self._owners = Table(database, "span_owners", Owner, evidence=dict)
        self._running = Table(database, "running", Running, stretches=lambda rows: list(map(tuple, rows)))

    def last_seen(self, workspace: str) -> str | None:
        tree: str | None = self._database.value("SELECT tree FROM workspaces WHERE path = ?", cell(workspace))
        return tree

    def seen_at(self, workspace: str) -> float:
        """When `last_seen` was taken."""
        return float(self._database.value("SELECT seen FROM workspaces WHERE path = ?", cell(workspace)) or 0)

    def last_git(self, workspace: str) -> str | None:
        record: str | None = self._database.value("SELECT git FROM workspaces WHERE path = ?", cell(workspace))
        return record

    def set_last_seen(self, workspace: str, tree: str, git: str | None) -> None:
        sql = "INSERT OR REPLACE INTO workspaces (path, tree, git, seen) VALUES (?, ?, ?, ?)"
        self._database.run(sql, cell(workspace), tree, git, time.time())

    def leading_to(self, workspace: str, tree: str, git: str | None) -> Span | None:
        """From what was last seen to this. None if there is no difference, or nothing was seen."""
        before, git_before = self.last_seen(workspace), self.last_git(workspace)
        span = Span(0, workspace, before or tree, tree, time.time())
        if git_before and git_before != git:
            span.git_before, span.git_after = git_before, git
        return span if span.before != span.after or span.git_after else None

    def newest_seq(self) -> int:
        return current_number(self._database, "spans")

    def add(self, span: Span, owners: Sequence[Owner] = ()) -> None:
        span.seq = next_number(self._database, "spans")
        self._spans.insert(span)
        for owner in owners:
            owner.span = span.seq
            self._owners.insert(owner)

    def has_tag(self, tag: str) -> bool:
        return bool(self._database.value("SELECT 1 FROM spans WHERE tag = ?", tag))

    def after(self, workspace: str, mark: int) -> list[Span]:
        return self._spans.select("WHERE workspace = ? AND seq > ? ORDER BY seq", workspace, mark)

    def of_steps(self, step_ids: Sequence[str]) -> list[Span]:
        clause = f"WHERE seq IN (SELECT span FROM span_owners WHERE step {IN_LIST}) ORDER BY seq"
        return self._spans.select(clause, list(step_ids))

    def owners(self, span: Span) -> list[Owner]:
        return self._owners.select("WHERE span = ?", span.seq)

    def owners_of(self, seqs: Sequence[int]) -> list[Owner]:
        return self._owners.select(f"WHERE span {IN_LIST}", list(seqs))

    def owners_in(self, running: Running) -> list[Owner]:
        return self._owners.select("WHERE step = ? AND frame = ?", running.step, running.frame)

    def revise(self, owner: Owner) -> None:
        self._owners.insert(owner, "REPLACE")

    def settle_doubt(self, running: Running, doubt: Doubt) -> None:
        """The results have arrived, so the tools did run until now."""
        sql = "UPDATE span_owners SET doubt = NULL WHERE step = ? AND frame = ? AND doubt = ?"
        self._database.run(sql, running.step, running.frame, doubt)

    def running(self, workspace: str, *, with_jobs: bool = False) -> list[Running]:
        return [each for each in self._running.select("WHERE workspace = ?", workspace) if with_jobs or not each.is_job]

    def set_stretches(self, frame_id: str, stretches: Sequence[Stretch]) -> None:
        self._database.run("UPDATE running SET stretches = ? WHERE frame = ?", cell(stretches), frame_id)

    def start(self, running: Running) -> None:
        self._running.insert(running, "REPLACE")

    def stop(self, frame_id: str) -> None:
        self._database.run("DELETE FROM running WHERE frame = ?", frame_id)
