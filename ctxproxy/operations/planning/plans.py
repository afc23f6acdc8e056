"""An operation as a plan, and carrying it out: files and conversation change together or not at all."""

import secrets
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import TypedDict

from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Node, Session
from ctxproxy.history.refs import steps_of
from ctxproxy.jsonio import Json
from ctxproxy.operations import request
from ctxproxy.operations.planning import plan_text
from ctxproxy.operations.request import NO_AGENT, Line, Plan
from ctxproxy.state.app import App
from ctxproxy.store import Operation, Span
from ctxproxy.text import wording
from ctxproxy.workspace import Change, FileSummary, display, is_ignored, restore


@dataclass(frozen=True)
class Caution:
    kind: str
    message: str


class PlanJson(TypedDict):
    op: str | None
    applied: bool
    kind: str
    session: str
    description: str
    turns_dropped: int
    steps_dropped: int
    turns_restored: int
    dropped_prompt: str | None
    tokens_freed: int | None
    files: list[Json]
    notes: list[str]
    remarks: list[str]
    warnings: list[Json]


@dataclass
class ViewPlan(Plan):
    """Of an operation that can be undone."""

    kind: str
    description: str
    target: str | None
    """Where the head goes, before any notes."""
    notes: list[str] = field(default_factory=list)
    """For the model."""
    dropped: list[Node] = field(default_factory=list)
    restored: list[Node] = field(default_factory=list)
    edits: list[Change] = field(default_factory=list)
    files: list[FileSummary] = field(default_factory=list)
    merged: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    """Files that it would have changed, had the person not asked to keep them."""
    tokens_freed: int | None = 0
    warnings: list[Caution] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """For the person."""
    undoes: str | None = None
    details: Json = field(default_factory=dict)
    also: Callable[[Operation], None] | None = None
    """Runs in the operation's transaction."""
    op: str | None = None

    @property
    def turns_dropped(self) -> int:
        return sum(step.starts_turn for step in self.dropped)

    @property
    def dropped_prompt(self) -> str | None:
        return next((step.text for step in self.dropped if step.starts_turn), None)

    def _essence(self) -> object:
        turns = [step.id for step in self.dropped if step.starts_turn]
        target = self.target if self.dropped or self.restored else None
        # An ignored file that keeps changing must not void every plan.
        edits = [edit for edit in self.edits if not is_ignored(edit.before, edit.after)]
        return self.kind, self.description, target, turns, edits, self.undoes

    def to_json(self) -> PlanJson:
        return {
            "op": self.op,
            "applied": self.applied,
            "kind": self.kind,
            "session": self.session.id,
            "description": self.description,
            "turns_dropped": self.turns_dropped,
            "steps_dropped": len(self.dropped),
            "turns_restored": sum(step.starts_turn for step in self.restored),
            "dropped_prompt": self.dropped_prompt,
            "tokens_freed": self.tokens_freed,
            "files": [asdict(summary) for summary in self.files],
            "notes": self.notes,
            "remarks": self.remarks,
            "warnings": [asdict(warning) for warning in self.warnings],
        }

    def outcome(self, command: str = "ctxproxy") -> list[str]:
        return plan_text.outcome_lines(self, command)

    def _lines(self, most_files: int | None) -> list[Line]:
        return plan_text.plan_lines(self, most_files)

    def _apply(self, app: App) -> None:
        session = self.session
        operation = Operation(
            self.kind, session.id, time.time(), self.description, undoes=self.undoes, details=self.details
        )
        # First, so that no call can slip past the rule unparsed.
        app.store.markers.set(session.workspace)
        if not self.edits:
            with app.store.transaction():
                _commit(app, self, operation)
        elif kept := restore_files(app, session, self.edits, operation.id, lambda: _commit(app, self, operation)):
            names = wording.listed([*map(display, kept)], 10)
            self.warnings.append(
                Caution("not-captured", f"Ignored and changing just now, so left as they are: {names}.")
            )
        self.op = operation.id


Planner = Callable[[Session], ViewPlan]


def carry_out(app: App, session: Session, planner: Planner, confirmed: str | None = None) -> ViewPlan:
    class Planned(request.Request[ViewPlan]):
        locks_folder = True

        def plan(self, app: App, session: Session) -> ViewPlan:
            return planner(session)

    return request.carry_out(app, Planned(), session, confirmed)


def restore_files(
    app: App, session: Session, edits: Sequence[Change], operation_id: str, also: Callable[[], None]
) -> list[bytes]:
    """Call it with the folder locked and just observed. Gives the ignored files that changed meanwhile, and stay."""
    workspace, spans, tag = session.workspace, app.store.spans, secrets.token_hex(8)

    def commit(tree: str) -> None:
        with app.store.transaction():
            also()
            before = spans.last_seen(workspace)
            assert before
            spans.add(Span(0, workspace, before, tree, time.time(), operation_id, session.id, tag))
            spans.set_last_seen(workspace, tree, spans.last_git(workspace))

    kept: list[bytes] = []
    restore(app.folder(workspace), list(edits), tag=tag, commit=commit, on_kept=kept.append)
    return kept


def _commit(app: App, plan: ViewPlan, operation: Operation) -> None:
    store = app.store
    if plan.session.agent == NO_AGENT and not store.sessions.find(plan.session.id):
        store.sessions.add(plan.session)
    session = store.sessions.get(plan.session.id)
    if session.head != plan.session.head and not _only_went_on(app, plan.session.head, session.head):
        raise CtxproxyError("The conversation changed at this very moment, so nothing was done. Run the command again.")
    # Again: until this session is `ruled`, deleting another one in the workspace clears the marker.
    store.markers.set(session.workspace)
    head = session.head if plan.target == plan.session.head else plan.target
    for text in plan.notes:
        head = store.nodes.add_note(session, head, text).id
    operation.after, operation.mark = store.nodes.newest_seq(), store.spans.newest_seq()
    operation.moves, operation.tip, operation.source, operation.target = (
        head != session.head,
        session.tip,
        session.head,
        head,
    )
    operation.details["end_mark"] = operation.mark + bool(plan.edits)
    if plan.also:
        plan.also(operation)
    store.rules.add(operation)
    store.sessions.update(session, head=head, ruled=True)


def _only_went_on(app: App, planned: str | None, head: str | None) -> bool:
    """Further steps of the same turn have changed no file yet, since their snapshots wait for the folder's lock."""
    before, now = (
        [step.id for step in steps_of(app.store.nodes.path(each)) if step.starts_turn] for each in (planned, head)
    )
    return before == now
