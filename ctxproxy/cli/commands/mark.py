"""`ctxproxy mark`."""

from typing import Annotated

import typer

from ctxproxy.cli import output
from ctxproxy.cli.common import AsJson, SessionName, opened, session_to_change, workspace_here
from ctxproxy.operations.mark import Mark
from ctxproxy.project import Project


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
    with opened() as app:
        chosen = session_to_change(app, session) if app.store.sessions.recent(workspace_here(app), 1) else session
        plan = Project(app, workspace_here(app)).apply(Mark(name), chosen)
    if as_json:
        output.print_json(plan.to_json())
    else:
        output.say("\n".join(plan.outcome()))
