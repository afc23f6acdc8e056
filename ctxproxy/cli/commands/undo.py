"""`ctxproxy undo`."""

from ctxproxy.cli.common import (
    AsJson,
    DryRun,
    SessionName,
    Yes,
)
from ctxproxy.cli.file_options import Keep, Markers, Take
from ctxproxy.cli.going_back import Operation, _propose_for
from ctxproxy.operations.undo import plan_undo


def undo_command(
    op: Operation = None,
    keep: Keep = None,
    take: Take = None,
    markers: Markers = False,
    session: SessionName = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Take back the latest rewind, pick or evict.

    The files and the conversation both go back. To take back the agent's last turn, use `ctxproxy rewind last`.

    Examples:
      ctxproxy undo            # The latest operation
      ctxproxy undo op-3fa9c1  # One that a new turn has followed
    """
    _propose_for(plan_undo, op, session, keep, take, markers, yes=yes, dry_run=dry_run, as_json=as_json)
