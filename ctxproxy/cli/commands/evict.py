"""`ctxproxy evict`."""

from typing import Annotated

import typer

from ctxproxy.cli.common import AsJson, DryRun, Ref, SessionName, Yes, open_project
from ctxproxy.cli.confirming import propose
from ctxproxy.operations.evict import Evict


def evict_command(
    ref: Ref,
    call: Annotated[int | None, typer.Option(metavar="N", help="Only the output of the step's Nth call.")] = None,
    prompt: Annotated[bool, typer.Option("--prompt", help="Only the prompt's long text and attachments.")] = False,
    session: SessionName = None,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Swap a step's output or images for a short stub, and keep all later turns.

    The full text is saved to a file that the stub names, and `ctxproxy undo` brings it back.

    Examples:
      ctxproxy evict 3.2            # A step that `bloat` lists
      ctxproxy evict 3.2 --call 2   # One output of that step
      ctxproxy evict 3.2 --dry-run  # What it would free and cost
    """
    with open_project() as project:
        propose(project, Evict(ref, call, prompt), session, yes=yes, dry_run=dry_run, as_json=as_json)
