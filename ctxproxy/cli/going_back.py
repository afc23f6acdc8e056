"""rewind, undo, redo, evict and mark."""

import os
from enum import StrEnum
from functools import partial
from typing import Annotated

import typer

from ctxproxy.actions import views, wording
from ctxproxy.actions.app import App
from ctxproxy.actions.evict import plan_evict
from ctxproxy.actions.marks import session_for_mark, set_mark
from ctxproxy.actions.rewind import Rewind, plan_rewind
from ctxproxy.actions.sessions import named_session
from ctxproxy.actions.undo import plan_redo, plan_undo
from ctxproxy.cli import output
from ctxproxy.cli.common import (
    REF_HELP,
    AsJson,
    DryRun,
    SessionName,
    Yes,
    opened,
    session_to_change,
    split_at_dashes,
    workspace_here,
)
from ctxproxy.cli.confirming import propose
from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Session
from ctxproxy.history.refs import turns_of

Operation = Annotated[str | None, typer.Argument(metavar="OP", help="An id from `ctxproxy ops`.")]


class Half(StrEnum):
    files = "files"
    conversation = "conversation"


def rewind_command(
    ref: Annotated[
        str | None, typer.Argument(metavar="REF", help=f"{REF_HELP} Add + to keep it. Default: choose from a list.")
    ] = None,
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="-- PATH", help="With --only files: restore just these.")
    ] = None,
    only: Annotated[
        Half | None, typer.Option(help="Take back one half, and tell the model what no longer matches.")
    ] = None,
    note: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Leave the model a lesson from the dropped turns.")
    ] = None,
    exact: Annotated[bool, typer.Option("--exact", help="Restore the whole folder, your own edits included.")] = False,
    session: SessionName = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Go back to just before a turn or step, conversation and files together.

    Examples: `rewind 3`, `rewind 3.2 --note "the tests need Redis"`, `rewind last --only files -- src/`.
    """
    if ref and only == Half.files and not split_at_dashes([ref, *(paths or ())])[0]:
        paths = [ref, *(paths or ())]
        ref = None
    if paths and only != Half.files:
        raise typer.BadParameter("paths go with --only files", param_hint="PATH")
    if exact and only == Half.conversation:
        raise typer.BadParameter("it restores files, which --only conversation leaves alone", param_hint="--exact")
    with opened() as app:
        chosen = (None if session else session_for_mark(app, workspace_here(app), ref)) or session_to_change(
            app, session, ref
        )
        wish = Rewind(
            ref or _picked(app, chosen),
            only.value if only else None,
            note,
            exact,
            [_relative(chosen, path) for path in paths or ()],
        )
        propose(app, chosen, partial(plan_rewind, app, wish=wish), yes=yes, dry_run=dry_run, as_json=as_json)


def undo_command(
    op: Operation = None,
    session: SessionName = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Take back the latest rewind, pick or evict, files and conversation."""
    with opened() as app:
        propose(
            app, _owner(app, session, op), partial(plan_undo, app, name=op), yes=yes, dry_run=dry_run, as_json=as_json
        )


def redo_command(
    op: Operation = None,
    session: SessionName = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Apply again what `undo` took back."""
    with opened() as app:
        propose(
            app, _owner(app, session, op), partial(plan_redo, app, name=op), yes=yes, dry_run=dry_run, as_json=as_json
        )


def evict_command(
    ref: Annotated[str, typer.Argument(metavar="REF", help=REF_HELP)],
    session: SessionName = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Swap a step's output for a short stub, and keep all later turns.

    Example: `evict 3.2`.
    """
    with opened() as app:
        propose(
            app,
            session_to_change(app, session, ref),
            partial(plan_evict, app, ref=ref),
            yes=yes,
            dry_run=dry_run,
            as_json=as_json,
        )


def mark_command(
    name: Annotated[str, typer.Argument(metavar="NAME")], session: SessionName = None, as_json: AsJson = False
) -> None:
    """Name the present point, and snapshot the folder. The name then works as a REF.

    Example: `mark before-refactor`, later `rewind before-refactor`.
    """
    with opened() as app:
        workspace = workspace_here(app)
        has_session = session or app.store.sessions.recent(workspace, 1)
        chosen = (
            (named_session(app, workspace, session) if session else session_to_change(app, None))
            if has_session
            else None
        )
        mark = set_mark(app, chosen.workspace if chosen else workspace, chosen, name)
    if as_json:
        output.print_json(
            {
                "name": name,
                "session": mark.session,
                "frame": mark.node,
                "time": views.iso(mark.time),
                "snapshot": mark.snapshot is not None,
            }
        )
    else:
        output.say(
            f"Marked {name}{'' if mark.snapshot else ', without the files'}. Come back with `ctxproxy rewind {name}`."
        )


def _owner(app: App, name: str | None, op: str | None) -> Session:
    operation = app.store.rules.find(op) if op and not name else None
    return app.store.sessions.get(operation.session) if operation else session_to_change(app, name)


def _relative(session: Session, path: str) -> str:
    here = os.getcwd() if os.getcwd().startswith(session.workspace) else session.workspace
    whole = os.path.normpath(os.path.join(here, path))
    relative = os.path.relpath(
        os.path.join(os.path.realpath(os.path.dirname(whole)), os.path.basename(whole)), session.workspace
    )
    if relative == ".." or relative.startswith("../"):
        raise CtxproxyError(f"{path} is outside the workspace, {session.workspace}. Name a path inside it.")
    return relative


def _picked(app: App, session: Session) -> str:
    turns = turns_of(app.store.nodes.path(session.head))
    if not turns:
        raise CtxproxyError("This branch has no turns to take back. `ctxproxy undo` brings back dropped ones.")
    if not output.can_ask():
        raise CtxproxyError(
            "There is no terminal for the picker. Name a turn, as in `ctxproxy rewind last`; `ctxproxy log` lists them."
        )
    from ctxproxy.cli.picker import pick_one

    choices: dict[str, str] = {}
    for turn in reversed(turns):
        choices[str(turn.number)] = wording.one_line(turn.prompt, 200)
        frames = app.store.frames.many([step.id for step in turn.steps])
        for step in turn.steps[1:]:
            calls = "; ".join(f"{call.name} {call.target}" for call in frames[step.id].tool_calls)
            choices[step.ref] = f"  {wording.one_line(calls, 200) or '(answer)'}"
    return list(choices)[pick_one("Go back to just before which turn or step?", list(choices.values()), list(choices))]
