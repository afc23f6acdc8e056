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
    """Apply again what `undo` took back."""
    _propose_for(plan_redo, op, session, keep, take, markers, yes=yes, dry_run=dry_run, as_json=as_json)
