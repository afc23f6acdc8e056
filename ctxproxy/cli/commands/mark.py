"""`ctxproxy mark`."""

from typing import Annotated

import typer

from ctxproxy.cli import output
from ctxproxy.cli.common import AsJson, SessionName, opened, session_to_change, workspace_here
from ctxproxy.operations.mark import set_mark
from ctxproxy.reports import views


def mark_command(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="It starts with a letter. One that is in use moves here.")
    ],
    session: SessionName = None,
    as_json: AsJson = False,
) -> None:
    """Name the present point, and snapshot the folder.

    The name then works as a REF. It needs no session.
    """
    with opened() as app:
        workspace = workspace_here(app)
        chosen = session_to_change(app, session) if session or app.store.sessions.recent(workspace, 1) else None
        workspace = chosen.workspace if chosen else workspace
        earlier = app.store.marks.find(workspace, name)
        mark = set_mark(app, workspace, chosen, name)
    if as_json:
        known = {"name": name, "session": mark.session, "frame": mark.node, "time": views.iso(mark.time)}
        output.print_json(known | {"snapshot": mark.snapshot is not None})
        return
    done = f"Moved the mark {name} here" if earlier else f"Marked {name}"
    output.say(f"{done}{'' if mark.snapshot else ', without the files'}. Come back with `ctxproxy rewind {name}`.")
