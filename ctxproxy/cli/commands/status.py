"""`ctxproxy status`."""

import os
import select
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from ctxproxy import jsonio
from ctxproxy.cli import output
from ctxproxy.cli.common import AsJson, SessionName, open_project, typed_path
from ctxproxy.jsonio import Json
from ctxproxy.reports.status import status_line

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
    here = typed_path(folder) if folder else Path(cwd) if isinstance(cwd, str) else None
    window = _inner(asked, "context_window").get("context_window_size")
    # A status bar runs this every few seconds, which is no time to finish an interrupted restore.
    with open_project(here, recover=False) as project:
        status = project.status(
            session=session,
            conversation=conversation if isinstance(conversation, str) else None,
            window=window if isinstance(window, int) else None,
        )
        is_recording = bool(status) or project.is_recording(as_agent=isinstance(conversation, str))
    if as_json:
        output.print_json(status)
    elif status:
        output.write(status_line(status))
    else:
        output.write("ctxproxy: nothing recorded yet" if is_recording else "ctxproxy: not recording, nothing recorded")


def _json_on_input() -> Json:
    """Empty unless an object arrives at once: the input may as well be a pipe that nobody ever closes."""
    received = b""
    with suppress(OSError, ValueError):
        if output.in_chat() or sys.stdin is None or sys.stdin.isatty():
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
