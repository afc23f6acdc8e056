"""`ctxproxy diff`."""

from typing import Annotated

import typer

from ctxproxy.cli import completing, output
from ctxproxy.cli.common import AsJson, Ref, SessionName, current_folder, open_project
from ctxproxy.cli.parsing import split_at_dashes


def diff_command(
    ref: Ref,
    other: Annotated[
        str | None,
        typer.Argument(
            metavar="REF", help="With a second one: the difference between two points.", autocompletion=completing.refs
        ),
    ] = None,
    paths: Annotated[list[str] | None, typer.Argument(metavar="[-- PATH...]", help="Only these.")] = None,
    session: SessionName = None,
    as_json: AsJson = False,
) -> None:
    """Show what a turn or step changed in the files.

    Examples:
      ctxproxy diff 3                # What turn 3 changed
      ctxproxy diff 2 last+          # From before turn 2 to the end
      ctxproxy diff before-refactor  # From a mark to now
      ctxproxy diff 3 -- src/        # Only in that folder
    """
    refs, paths = split_at_dashes([ref, *([] if other is None else [other]), *(paths or ())])
    if not 1 <= len(refs) <= 2:
        raise typer.BadParameter("give one REF or two, and any paths after `--`")
    ref, other, cwd = refs[0], refs[1] if refs[1:] else None, current_folder()
    with open_project() as project:
        if as_json:
            output.print_json(project.changed_files(ref, other, paths=paths, cwd=cwd, session=session))
        elif patch := project.diff(ref, other, paths=paths, cwd=cwd, session=session):
            output.patch(patch)
        else:
            output.write("No file changed.", output.stderr())
