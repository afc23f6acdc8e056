"""`ctxproxy status`."""

import os
import select
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from ctxproxy import jsonio
from ctxproxy.cli import output
from ctxproxy.cli.common import AsJson, SessionName, current_folder
from ctxproxy.config import load_settings
from ctxproxy.jsonio import Json
from ctxproxy.lookup.sessions import current_workspace, named_session
from ctxproxy.reports.status import session_here, status_json, status_line
from ctxproxy.state.app import App

_INPUT_WAIT_SECONDS = 0.05


def status_command(
    folder: Annotated[
        Path | None, typer.Option("--dir", metavar="DIR", help="For this folder, such as a tmux pane's.")
    ] = None,
    session: SessionName = None,
    as_json: AsJson = False,
) -> None:
    """Print one line for a status bar.

    As Claude Code's status line, it reads the session from standard input.

    Examples:
      ctxproxy status               # For this folder
      ctxproxy status --dir ~/shop  # For another
    """
    asked = _json_on_input()
    conversation, cwd = asked.get("session_id"), asked.get("cwd") or _inner(asked, "workspace").get("current_dir")
    status = None
    # Not `opened`: something that runs every few seconds should neither make a store nor finish a restore.
    with closing(App(load_settings())) as app:
        if session or app.store.database.path.exists():
            workspace = current_workspace(
                app.store, folder or (Path(cwd) if isinstance(cwd, str) else current_folder())
            )
            if session:
                status = status_json(app, named_session(app.store, workspace, session))
            elif found := session_here(app.store, workspace, conversation if isinstance(conversation, str) else None):
                status = status_json(app, found)
    if status and isinstance(window := _inner(asked, "context_window").get("context_window_size"), int):
        status["window"] = window
    if as_json:
        output.print_json(status)
    else:
        print(status_line(status) if status else "ctxproxy: nothing recorded")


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
