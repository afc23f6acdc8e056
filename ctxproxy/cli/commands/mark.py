"""`ctxproxy mark`."""

from typing import Annotated

import typer

from ctxproxy.cli import output
from ctxproxy.cli.common import AsJson, SessionName, open_project
from ctxproxy.cli.confirming import carry_out
from ctxproxy.operations.mark import Mark


def mark_command(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="It starts with a letter. One that is in use moves here.")
    ],
    session: SessionName = None,
    as_json: AsJson = False,
) -> None:
    """Name the present point, and snapshot the folder.

    The name then works as a REF. It needs no session.

    Examples:
      ctxproxy mark before-refactor    # Now
      ctxproxy rewind before-refactor  # Later
    """
    with open_project() as project:
        plan = carry_out(project, Mark(name), session, ask=False)
    if as_json:
        output.print_json(plan.to_json())
    else:
        output.say("\n".join(plan.outcome()))
