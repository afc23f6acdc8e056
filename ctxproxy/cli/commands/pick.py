"""`ctxproxy pick`."""

from typing import Annotated

import typer

from ctxproxy.cli import completing
from ctxproxy.cli.common import AsJson, DryRun, Keep, KeepGit, Markers, Take, Yes, current_folder, open_project
from ctxproxy.cli.confirming import propose
from ctxproxy.operations.pick import Pick


def pick_command(
    name: Annotated[
        str, typer.Argument(metavar="SESSION", help="The fork's name or id.", autocompletion=completing.sessions)
    ],
    keep: Keep = None,
    take: Take = None,
    markers: Markers = False,
    keep_git: KeepGit = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Bring a fork's files and conversation back.

    They go to the session that it came from, whose agent carries on with them. `ctxproxy undo` takes it back.

    Examples:
      ctxproxy pick fork-2 --dry-run  # What it would bring
      ctxproxy pick fork-2            # Bring it back
    """
    request = Pick(name, keep=keep or (), take=take or (), markers=markers, keep_git=keep_git, cwd=current_folder())
    with open_project() as project:
        propose(project, request, None, yes=yes, dry_run=dry_run, as_json=as_json)
