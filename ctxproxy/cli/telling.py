"""alerts and status."""

import time
from typing import Annotated

import typer

from ctxproxy.actions import views
from ctxproxy.cli import output
from ctxproxy.cli.common import AsJson, SessionName, opened, session_to_read, workspace_here

_FOLLOW_SECONDS = 0.2


def alerts_command(
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Keep printing new ones. With --json, one object a line.")
    ] = False,
    session: SessionName = None,
    as_json: AsJson = False,
) -> None:
    """List this workspace's alerts, oldest first."""
    with opened() as app:
        chosen = session_to_read(app, session) if session else None
        workspace, seen = chosen.workspace if chosen else workspace_here(app), 0
        while True:
            alerts = app.store.alerts.of(workspace, seen)
            seen = alerts[-1].seq if alerts else seen
            rows = [views.alert_json(app, alert) for alert in alerts if chosen is None or alert.session == chosen.id]
            if as_json and not follow:
                output.print_json(rows)
            for row in rows if follow or not as_json else ():
                output.print_json(row, one_line=True) if as_json else output.say(row["message"], hang=2)
            if not follow:
                break
            try:
                time.sleep(_FOLLOW_SECONDS)
            except KeyboardInterrupt:
                return
    if not rows and not as_json:
        output.say("No alerts.")
