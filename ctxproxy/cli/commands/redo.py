"""`ctxproxy redo`."""

from ctxproxy.cli.common import (
    AsJson,
    DryRun,
    Keep,
    KeepGit,
    Markers,
    Operation,
    SessionName,
    Take,
    Yes,
    current_folder,
    open_project,
)
from ctxproxy.cli.confirming import propose
from ctxproxy.operations.undo import Redo


def redo_command(
    op: Operation = None,
    keep: Keep = None,
    take: Take = None,
    markers: Markers = False,
    keep_git: KeepGit = None,
    session: SessionName = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Apply again what `undo` took back.

    Examples:
      ctxproxy redo                      # What the latest `undo` took back
      ctxproxy redo op-3fa9c1 --dry-run  # The plan for another
    """
    request = Redo(op, keep=keep or (), take=take or (), markers=markers, keep_git=keep_git, cwd=current_folder())
    with open_project() as project:
        propose(project, request, session, yes=yes, dry_run=dry_run, as_json=as_json)
