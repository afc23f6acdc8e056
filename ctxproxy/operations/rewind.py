"""Rewind: everything after a point never happened."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Session
from ctxproxy.history.refs import is_numbered
from ctxproxy.lookup.points import Point, point_of
from ctxproxy.operations.planning import moving
from ctxproxy.operations.planning.file_wish import EVERYTHING, NO_WISH, FileWish
from ctxproxy.operations.planning.plans import Plan
from ctxproxy.reports.bloat import lesson_for
from ctxproxy.state.app import App
from ctxproxy.text import wording
from ctxproxy.workspace import NotSnapshotted, summarize

_FILES_IN_A_NOTE = 20


@dataclass(frozen=True)
class Rewind:
    ref: str
    only: Literal["files", "conversation"] | None = None
    note: str | None = None
    exact: bool = False
    paths: Sequence[str] = ()
    """Relative to the workspace."""
    files: FileWish = NO_WISH


def plan_rewind(app: App, session: Session, wish: Rewind) -> Plan:
    if wish.only == "conversation" and wish.files:
        raise CtxproxyError("--keep, --take and --markers are about files, which --only conversation leaves alone.")
    point = point_of(app, session, wish.ref)
    scope = {None: "", "files": " the files", "conversation": " the conversation"}[wish.only]
    description = f"rewind{scope} to {point.label.removeprefix('at ')}"
    plan = moving.plan_conversation(
        app, session, "rewind", description, session.head if wish.only == "files" else point.head
    )
    plan.details["files"] = wish.only != "conversation"
    if wish.only == "conversation":
        _note_files_that_stay(app, plan, point)
    else:
        _plan_files(app, plan, point, wish)
    # `rewind 3` means that the turn never happened. A step named in an alert is dropped for its bloat.
    if (
        point.next_step
        and plan.dropped
        and (not is_numbered(wish.ref.removesuffix("+")) or not point.next_step.starts_turn)
    ):
        plan.notes += lesson_for(app, session, point.next_step)
    if wish.note:
        moving.require_spliceable(app, session)
        plan.notes.append(f"[A note from the user, who took back some work at this point: {wish.note}]")
    if plan.target == session.head and not plan.edits and not plan.notes and not plan.warnings:
        plan.remarks.append(f"The session is already as it was {point.label}.")
    return plan


def _plan_files(app: App, plan: Plan, point: Point, wish: Rewind) -> None:
    only = [] if "." in wish.paths else [os.fsencode(path) for path in wish.paths]
    try:
        moving.plan_files(app, plan, point, replace(wish.files, take=EVERYTHING) if wish.exact else wish.files, only)
    except NotSnapshotted as reason:
        if wish.only == "files" or wish.exact or wish.files.take:
            raise CtxproxyError(
                f"The files cannot be restored: {str(reason).rstrip('.')}. `--only conversation` rewinds without them."
            ) from None
        moving.without_files(plan, reason)
        plan.details["files"] = False
    if wish.paths and not plan.edits:
        raise CtxproxyError(
            f"There is nothing to take back in {wording.listed(wish.paths)} since the point {point.label}."
            " `ctxproxy diff REF` shows what a turn changed, and `--exact` also reverts your own edits."
        )
    if plan.kept and plan.dropped:
        plan.notes.append(_differing(plan.kept))
    if wish.only == "files" and plan.files and moving.is_spliceable(app, plan.session):
        names = wording.listed([each.path for each in plan.files], _FILES_IN_A_NOTE)
        plan.notes.append(
            f"[The user restored these files to an earlier state, so changes made to them above are gone: {names}."
            " Read them again before relying on their content.]"
        )


def _note_files_that_stay(app: App, plan: Plan, point: Point) -> None:
    try:
        changed = [each.path for each in summarize(app.files, moving.changes_since(app, plan.session, point)[1].taken)]
    except CtxproxyError:
        changed = ["(which ones is not known)"] if plan.dropped else []
    if changed:
        plan.notes.append(_differing(changed))


def _differing(paths: Sequence[str]) -> str:
    return (
        "[The user took back part of this conversation but kept its changes to the files, so these differ from what is"
        f" shown above: {wording.listed(paths, _FILES_IN_A_NOTE)}. Read them before relying on their content.]"
    )
