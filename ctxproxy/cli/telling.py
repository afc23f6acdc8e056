"""alerts and status."""

import os
import select
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from ctxproxy import jsonio
from ctxproxy.actions import views
from ctxproxy.actions.app import App
from ctxproxy.actions.bloat import brought_up_to_date
from ctxproxy.actions.sessions import current_workspace, named_session
from ctxproxy.actions.status import session_here, status_json, status_line
from ctxproxy.cli import output
from ctxproxy.cli.common import AsJson, SessionName, opened, session_to_read, workspace_here
from ctxproxy.config import load_settings
from ctxproxy.errors import CtxproxyError
from ctxproxy.jsonio import Json

_FOLLOW_SECONDS = 0.2
_INPUT_WAIT_SECONDS = 0.05


def alerts_command(
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Keep printing new ones. With --json, one object a line.")
    ] = False,
    test: Annotated[bool, typer.Option("--test", help="Send a test message through each channel.")] = False,
    session: SessionName = None,
    as_json: AsJson = False,
) -> None:
    """List this workspace's alerts, oldest first."""
    with opened() as app:
        if test:
            _try_channels(app, as_json)
            return
        chosen = session_to_read(app, session) if session else None
        workspace, seen = chosen.workspace if chosen else workspace_here(app), 0
        while True:
            alerts = app.store.alerts.of(workspace, seen)
            seen = alerts[-1].seq if alerts else seen
            wanted = [alert for alert in alerts if chosen is None or alert.session == chosen.id]
            _print_alerts([views.alert_json(app, each) for each in brought_up_to_date(app, wanted)], follow, as_json)
            if not follow:
                return
            try:
                time.sleep(_FOLLOW_SECONDS)
            except KeyboardInterrupt:
                return


def status_command(
    folder: Annotated[
        Path | None, typer.Option("--dir", metavar="DIR", help="For this folder, such as a tmux pane's.")
    ] = None,
    session: SessionName = None,
    as_json: AsJson = False,
) -> None:
    """Print one line for a status bar. As Claude Code's status line, it reads the session from standard input."""
    asked = _json_on_input()
    conversation, cwd = asked.get("session_id"), asked.get("cwd") or _inner(asked, "workspace").get("current_dir")
    status = None
    # Not `opened`: something that runs every few seconds should neither make a store nor finish a restore.
    with closing(App(load_settings())) as app:
        if session or app.store.database.path.exists():
            workspace = current_workspace(app, folder or Path(cwd if isinstance(cwd, str) else "."))
            if session:
                status = status_json(app, named_session(app, workspace, session))
            elif found := session_here(app, workspace, conversation if isinstance(conversation, str) else None):
                status = status_json(app, found)
    if status and isinstance(window := _inner(asked, "context_window").get("context_window_size"), int):
        status["window"] = window
    if as_json:
        output.print_json(status)
    else:
        print(status_line(status) if status else "ctxproxy: nothing recorded")


def _print_alerts(rows: list[Json], follow: bool, as_json: bool) -> None:
    if as_json and not follow:
        output.print_json(rows)
        return
    for row in rows:
        if as_json:
            output.print_json(row, one_line=True)
        else:
            output.say(f"{output.ago(row['time']):<9} {row['message']}", hang=10)
    if not rows and not follow:
        output.say("No alerts.")


def _try_channels(app: App, as_json: bool) -> None:
    from ctxproxy.actions.network import Network
    from ctxproxy.notify import try_channels

    outcomes = try_channels(app, Network())
    if as_json:
        output.print_json([{"channel": name, "ok": not error, "error": error} for name, error in outcomes])
    elif outcomes:
        room = max(len(name) for name, _ in outcomes) + 2
        for name, error in outcomes:
            output.say(f"{name:<{room}}{error or 'sent'}", "warning" if error else "plain", hang=room)
    if not outcomes:
        raise CtxproxyError(
            "There is no channel to try: this is no terminal, or `terminal_notify` is off. Set CTXPROXY_NOTIFY to an"
            " apprise URL, or CTXPROXY_TELEGRAM_TOKEN and CTXPROXY_TELEGRAM_CHAT."
        )
    if failed := [name for name, error in outcomes if error]:
        raise CtxproxyError(f"Nothing was sent through {', '.join(failed)}. Correct the setting and try again.")


def _json_on_input() -> Json:
    """Empty unless an object arrives at once: the input may as well be a pipe that nobody ever closes."""
    received = b""
    with suppress(OSError, ValueError):
        if sys.stdin is None or sys.stdin.isatty():
            return {}
        while select.select([sys.stdin], [], [], _INPUT_WAIT_SECONDS)[0]:
            received += (chunk := os.read(sys.stdin.fileno(), 65536))
            if not chunk or not received.lstrip().startswith(b"{"):
                break
        if isinstance(value := jsonio.loads(received), dict):
            return value
    return {}


def _inner(value: Json, key: str) -> Json:
    inner = value.get(key)
    return inner if isinstance(inner, dict) else {}
