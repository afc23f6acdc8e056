"""`ctxproxy diff`."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

from ctxproxy.cli import completing, output
from ctxproxy.cli.common import AsJson, Ref, SessionName, opened, session_to_read, workspace_here
from ctxproxy.operations.mark import session_for_mark
from ctxproxy.reports.diffs import changes_named
from ctxproxy.workspace import summarize, unified_diff


def diff_command(
    ref: Ref,
    other: Annotated[
        str | None,
        typer.Argument(
            metavar="REF", help="With a second one: the difference between two points.", autocompletion=completing.refs
        ),
    ] = None,
    session: SessionName = None,
    as_json: AsJson = False,
) -> None:
    """Show what a turn or step changed in the files.

    Examples:
      ctxproxy diff 3                # What turn 3 changed
      ctxproxy diff 2 last+          # From before turn 2 to the end
      ctxproxy diff before-refactor  # From a mark to now
    """
    with opened() as app:
        chosen = (None if session else session_for_mark(app, workspace_here(app), ref)) or session_to_read(
            app, session, ref
        )
        changes = changes_named(app, chosen, ref, other)
        if as_json:
            output.print_json([asdict(summary) for summary in summarize(app.files, changes)])
        elif patch := unified_diff(app.files, changes):
            output.patch(patch)
        else:
            print("No file changed.", file=sys.stderr)
