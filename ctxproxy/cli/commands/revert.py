"""`ctxproxy revert`."""

from typing import Annotated

import typer

from ctxproxy.cli.common import (
    AsJson,
    DryRun,
    Keep,
    KeepGit,
    Markers,
    Ref,
    SessionName,
    Take,
    Yes,
    current_folder,
    open_project,
)
from ctxproxy.cli.confirming import propose
from ctxproxy.operations.revert import Revert


def revert_command(
    ref: Ref,
    forget: Annotated[
        bool, typer.Option("--forget", help="Also cut it out of the conversation. The plan gives the price.")
    ] = False,
    keep: Keep = None,
    take: Take = None,
    markers: Markers = False,
    keep_git: KeepGit = None,
    session: SessionName = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Take back what one step or turn did to the files, and keep all later work.

    The history stays, so the prompt cache holds, and a note tells the model.

    Examples:
      ctxproxy revert 3           # All of turn 3
      ctxproxy revert 3.2         # One step
      ctxproxy revert 3 --forget  # The model no longer sees it either
    """
    request = Revert(
        ref, forget, keep=keep or (), take=take or (), markers=markers, keep_git=keep_git, cwd=current_folder()
    )
    with open_project() as project:
        propose(project, request, session, yes=yes, dry_run=dry_run, as_json=as_json)
