"""`ctxproxy rm`."""

import sys
from typing import Annotated

import typer

from ctxproxy.cli import completing, output
from ctxproxy.cli.common import AsJson, DryRun, Yes, opened, workspace_here
from ctxproxy.cli.confirming import DRY_RUN
from ctxproxy.operations.rm import Remove
from ctxproxy.project import Project


def rm_command(
    names: Annotated[
        list[str],
        typer.Argument(metavar="SESSION...", help="An id, its start, or a name.", autocompletion=completing.sessions),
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

    Examples:
      ctxproxy rm fork-2                # Refuses if it holds unsaved work
      ctxproxy rm fork-2 --force --yes  # Regardless, and unasked
    """
    stream = sys.stderr if as_json else sys.stdout
    with opened() as app:
        project, request = Project(app, workspace_here(app)), Remove(names, force)
        plan = project.plan(request)
        if not (as_json and (yes or dry_run)):
            for tone, text in plan.lines():
                output.say(text, tone, stream=stream)
        if not (yes or dry_run):
            output.confirm("Go ahead?")
        if not dry_run:
            plan = project.apply(request, confirmed=plan.fingerprint)
    if as_json:
        output.print_json(plan.to_json())
    elif dry_run:
        output.say(DRY_RUN, "quiet")
    else:
        output.say("\nDeleted.", "title")
