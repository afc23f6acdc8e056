"""`ctxproxy rm`."""

import sys
from typing import Annotated

import typer

from ctxproxy.cli import completing, output
from ctxproxy.cli.common import AsJson, DryRun, Yes, opened, workspace_here
from ctxproxy.cli.confirming import DRY_RUN
from ctxproxy.lookup.sessions import label, named_session
from ctxproxy.operations.rm import plan_removal, remove
from ctxproxy.text import wording


def rm_command(
    name: Annotated[
        str, typer.Argument(metavar="SESSION", help="An id, its start, or a name.", autocompletion=completing.sessions)
    ],
    force: Annotated[
        bool, typer.Option("--force", help="Even if it is working, or its fork holds unsaved work.")
    ] = False,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Delete a session.

    The messages and snapshots that only it used go too, and so does a fork's folder.
    """
    stream = sys.stderr if as_json else sys.stdout
    with opened() as app:
        session = named_session(app, workspace_here(app), name)
        removal = plan_removal(app, session, force=force)
        if not (as_json and (yes or dry_run)):
            folder = f", and the folder {output.from_home(removal.folder)}" if removal.folder else ""
            output.say(
                f"Delete session {label(session)}: {wording.counted(removal.frames, 'frame')}{folder}",
                "title",
                stream=stream,
            )
            output.say("\n".join([*removal.remarks, "This cannot be undone."]), stream=stream)
        if not (yes or dry_run):
            output.confirm("Go ahead?")
            removal = plan_removal(app, session, force=force)
        if not dry_run:
            remove(app, removal)
    if as_json:
        output.print_json(removal.to_json(applied=not dry_run))
    elif dry_run:
        output.say(DRY_RUN, "quiet")
    else:
        output.say("\nDeleted.", "title")
