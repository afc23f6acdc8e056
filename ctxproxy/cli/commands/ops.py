"""`ctxproxy ops`."""

from ctxproxy.cli import output
from ctxproxy.cli.common import AsJson, SessionName, opened, session_to_read
from ctxproxy.reports import listings


def ops_command(session: SessionName = None, as_json: AsJson = False) -> None:
    """List the session's rewinds and other operations, newest first.

    Examples:
      ctxproxy ops  # Then `ctxproxy undo OP` takes one back
    """
    with opened() as app:
        rows = [listings.operation_json(each) for each in app.store.rules.operations(session_to_read(app, session).id)]
    if as_json:
        output.print_json(rows)
    elif not rows:
        output.say("This session has had no operation.")
    else:
        cells = [[row["id"], output.ago(row["time"]), "(undone) " * row["undone"] + row["description"]] for row in rows]
        output.table(["OP", "WHEN", "WHAT"], cells, flexible=2)
