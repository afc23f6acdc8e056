"""`ctxproxy rewind`."""

from enum import StrEnum
from functools import partial
from typing import Annotated

import typer

from ctxproxy.cli import completing, output
from ctxproxy.cli.common import (
    REF_HELP,
    AsJson,
    DryRun,
    SessionName,
    Yes,
    current_folder,
    opened,
    session_to_change,
    workspace_here,
)
from ctxproxy.cli.confirming import propose
from ctxproxy.cli.file_options import Keep, Markers, Take
from ctxproxy.cli.parsing import split_at_dashes
from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Session
from ctxproxy.history.refs import turns_of
from ctxproxy.operations.mark import session_for_mark
from ctxproxy.operations.planning.file_wish import FileWish, path_in_workspace
from ctxproxy.operations.rewind import Rewind, plan_rewind
from ctxproxy.state.app import App
from ctxproxy.text import wording


class Half(StrEnum):
    files = "files"
    conversation = "conversation"


def rewind_command(
    ref: Annotated[
        str | None,
        typer.Argument(
            metavar="REF",
            help=f"{REF_HELP} Add + to keep it. Default: choose from a list.",
            autocompletion=completing.refs,
        ),
    ] = None,
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="[-- PATH...]", help="With --only files: restore just these.")
    ] = None,
    only: Annotated[
        Half | None,
        typer.Option(
            metavar="files|conversation", help="Take back one half, and tell the model what no longer matches."
        ),
    ] = None,
    note: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Leave the model a lesson from the dropped turns.")
    ] = None,
    exact: Annotated[bool, typer.Option("--exact", help="Restore the whole folder, your own edits included.")] = False,
    keep: Keep = None,
    take: Take = None,
    markers: Markers = False,
    session: SessionName = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Go back to just before a turn or step, files included.

    The conversation is cut, and what the dropped steps did to the files is taken back. Other people's changes stay.
    The agent needs no restart, and `ctxproxy undo` takes the rewind back.

    Examples:
      ctxproxy rewind                           # Choose from a list
      ctxproxy rewind 3                         # Drop turn 3 and all after it
      ctxproxy rewind 3+                        # Keep turn 3, and drop the rest
      ctxproxy rewind 3.2 --note "Needs Redis"  # Leave the model a lesson
      ctxproxy rewind 3 --keep NOTES.md         # Leave one file as it is now
      ctxproxy rewind last --only files -- src/  # Restore one folder, and no more
    """
    if ref and only == Half.files and not split_at_dashes([ref, *(paths or ())])[0]:
        paths = [ref, *(paths or ())]
        ref = None
    if paths and only != Half.files:
        raise typer.BadParameter("paths go with --only files", param_hint="PATH")
    if (keep or take or markers) and only == Half.conversation:
        raise typer.BadParameter(
            "it leaves all files alone, so --keep, --take and --markers do not apply", param_hint="--only"
        )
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
            [path_in_workspace(chosen, path, current_folder()) for path in paths or ()],
            FileWish.typed(chosen, current_folder(), keep, take, markers),
        )
        propose(app, chosen, partial(plan_rewind, app, wish=wish), yes=yes, dry_run=dry_run, as_json=as_json)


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
