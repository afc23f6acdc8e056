"""`ctxproxy diff`."""

from typing import Annotated

import typer

from ctxproxy.cli import completing, output
from ctxproxy.cli.common import AsJson, Ref, SessionName, open_project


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
    with open_project() as project:
        if as_json:
            output.print_json(project.changed_files(ref, other, session=session))
        elif patch := project.diff(ref, other, session=session):
            output.patch(patch)
        else:
            output.write("No file changed.", output.stderr())
