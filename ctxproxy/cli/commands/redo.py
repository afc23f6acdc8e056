"""`ctxproxy redo`."""

from ctxproxy.cli.common import (
    AsJson,
    DryRun,
    SessionName,
    Yes,
)
from ctxproxy.cli.file_options import Keep, Markers, Take
from ctxproxy.cli.going_back import Operation, _propose_for
from ctxproxy.operations.undo import plan_redo


def redo_command(
    op: Operation = None,
    keep: Keep = None,
    take: Take = None,
    markers: Markers = False,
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
    _propose_for(plan_redo, op, session, keep, take, markers, yes=yes, dry_run=dry_run, as_json=as_json)
