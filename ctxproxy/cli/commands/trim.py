"""`ctxproxy trim`."""

from typing import Annotated

import typer

from ctxproxy.cli.common import AsJson, DryRun, SessionName, Yes, open_project
from ctxproxy.cli.confirming import propose
from ctxproxy.operations.trim import Trim


def trim_command(
    keep: Annotated[int, typer.Option(metavar="N", min=0, help="Leave the outputs of the last N steps.")] = Trim.keep,
    session: SessionName = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Swap old tool outputs for short stubs.

    Prompts, answers, open errors and instructions stay. Each stub names a file with the full text, and
    `ctxproxy undo` brings it all back. `ctxproxy run --trim` trims by itself, whenever that pays.

    Examples:
      ctxproxy trim            # All but the last 10 steps
      ctxproxy trim --keep 3   # All but the last 3
      ctxproxy trim --dry-run  # What it would free and cost
    """
    with open_project() as project:
        propose(project, Trim(keep), session, yes=yes, dry_run=dry_run, as_json=as_json)
