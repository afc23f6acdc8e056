"""`ctxproxy ops`."""

from ctxproxy.cli import output
from ctxproxy.cli.common import AsJson, SessionName, open_project


def ops_command(session: SessionName = None, as_json: AsJson = False) -> None:
    """List the session's rewinds and other operations, newest first.

    Examples:
      ctxproxy ops  # Then `ctxproxy undo OP` takes one back
    """
    with open_project() as project:
        rows = project.ops(session=session)
    if as_json:
        output.print_json(rows)
    elif not rows:
        output.say("This session has had no operation.")
    else:
        cells = [[row["id"], output.ago(row["time"]), "(undone) " * row["undone"] + row["description"]] for row in rows]
        output.table(["OP", "WHEN", "WHAT"], cells, flexible=2)
