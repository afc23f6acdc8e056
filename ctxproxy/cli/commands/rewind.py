"""`ctxproxy rewind`."""

from dataclasses import replace
from typing import Annotated, Literal

import typer

from ctxproxy.cli import completing, output
from ctxproxy.cli.common import (
    REF_HELP,
    AsJson,
    DryRun,
    Keep,
    KeepGit,
    Markers,
    SessionName,
    Take,
    Yes,
    current_folder,
    open_project,
    session_for_change,
)
from ctxproxy.cli.confirming import propose
from ctxproxy.cli.parsing import split_at_dashes
from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Session
from ctxproxy.operations.rewind import Rewind
from ctxproxy.project import Project
from ctxproxy.text import wording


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
        list[str] | None, typer.Argument(metavar="[-- PATH...]", help="Restore just these. It implies --only files.")
    ] = None,
    only: Annotated[
        Literal["files", "conversation"] | None,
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
    keep_git: KeepGit = None,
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
      ctxproxy rewind last -- src/              # Restore one folder, and no more
    """
    before, after = split_at_dashes([ref, *(paths or ())] if ref is not None else [])
    if before[1:] and only != "files":
        raise typer.BadParameter("give one REF, and any paths after `--`")
    ref, paths = before[0] if before else None, before[1:] + after
    # Built before the picker opens, so that options which contradict each other are refused at once.
    request = Rewind(
        ref or "last",
        only,
        note,
        exact,
        paths or (),
        keep=keep or (),
        take=take or (),
        markers=markers,
        keep_git=keep_git,
        cwd=current_folder(),
    )
    with open_project() as project:
        if ref is None:
            chosen = session_for_change(project, session)
            request, session = replace(request, ref=_picked(project, chosen)), chosen.id
        propose(project, request, session, yes=yes, dry_run=dry_run, as_json=as_json)


def _picked(project: Project, session: Session) -> str:
    turns = project.turns(session)
    if not turns:
        raise CtxproxyError("This branch has no turns to take back. `ctxproxy undo` brings back dropped ones.")
    if output.in_chat():
        listing = (f"{turn.number:>3}  {wording.one_line(turn.prompt)}" for turn in reversed(turns[-30:]))
        raise CtxproxyError("\n".join([*listing, "\nName the first turn to take back, as in `ctxproxy rewind last`."]))
    if not output.can_ask():
        raise CtxproxyError(
            "There is no terminal for the picker. Name a turn, as in `ctxproxy rewind last`; `ctxproxy log` lists them."
        )
    from ctxproxy.cli.picker import pick_one

    calls_of = {frame["id"]: frame["tool_calls"] for frame in project.frames(session=session)}
    choices: dict[str, str] = {}
    for turn in reversed(turns):
        choices[str(turn.number)] = wording.one_line(turn.prompt, 200)
        for step in turn.steps[1:]:
            calls = "; ".join(f"{call['name']} {call['target']}" for call in calls_of[step.id])
            choices[step.ref] = f"  {wording.one_line(calls, 200) or '(answer)'}"
    return list(choices)[pick_one("Go back to just before which turn or step?", list(choices.values()), list(choices))]
