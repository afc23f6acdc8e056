"""The command line. Each command parses its words, asks a `Project`, and prints the answer."""

import atexit
import gc
import os
import sqlite3
import sys

import typer

from ctxproxy.cli import output
from ctxproxy.cli.commands import NAMES
from ctxproxy.cli.parsing import build, usage_message
from ctxproxy.errors import CtxproxyError

FAILURES = (typer.TyperException, CtxproxyError, sqlite3.Error, OSError)
"""What a user can cause. Each is told by `explain`, with no traceback."""


def main() -> None:
    # On its way out Python would search all that was imported for garbage, which takes longer than most commands do.
    atexit.register(gc.freeze)
    output.prepare_streams()
    try:
        try:
            status = run(sys.argv[1:])
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        _drop_output()
        status = 0
    except FAILURES as error:
        try:
            sys.stdout.flush()
        except OSError:
            _drop_output()
        output.say(f"ctxproxy: {explain(error)}", stream=sys.stderr, hang=2)
        status = getattr(error, "exit_code", None) or getattr(error, "status", 1)
    sys.exit(status)


def run(words: list[str]) -> int:
    """The exit status."""
    wanted = words[0] if words else None
    if wanted not in NAMES:
        from ctxproxy.cli.completing import fix_zsh_script

        fix_zsh_script()
    return build(wanted)(words, prog_name="ctxproxy", standalone_mode=False) or 0


def explain(error: Exception) -> str:
    if isinstance(error, typer.TyperException):
        return usage_message(error)
    if isinstance(error, sqlite3.Error):
        return f"The store cannot be used: {error}. Check for a full disk, then run `ctxproxy doctor --store`."
    if not isinstance(error, OSError):
        return str(error)
    try:
        os.getcwd()
    except FileNotFoundError:
        return "The current folder has been deleted. `cd` to one that exists, and run the command again."
    where = f": {os.fsdecode(error.filename)}" if error.filename else ""
    return f"{error.strerror or error}{where}. Fix that and run the command again."


def _drop_output() -> None:
    """Python would otherwise try to write it again at exit, and print that failure too."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
