"""`ctxproxy undo`."""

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
from ctxproxy.operations.undo import Undo


def undo_command(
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
    """Take back the latest rewind, revert, pick or evict.

    The files and the conversation both go back. To take back the agent's last turn, use `ctxproxy rewind last`.

    Examples:
      ctxproxy undo            # The latest operation
      ctxproxy undo op-3fa9c1  # One that a new turn has followed
    """
    request = Undo(op, keep=keep or (), take=take or (), markers=markers, keep_git=keep_git, cwd=current_folder())
    with open_project() as project:
        propose(project, request, session, yes=yes, dry_run=dry_run, as_json=as_json)
