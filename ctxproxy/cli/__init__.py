"""The command line: it parses and prints, and leaves the rest to the actions."""

import os
import sqlite3
import sys
from importlib import import_module
from keyword import iskeyword

import typer

from ctxproxy.cli.parsing import Command, Group
from ctxproxy.cli.terminal_stream import guarded
from ctxproxy.errors import CtxproxyError

# Only the module of the command in hand is imported, which keeps start-up short.
_COMMANDS = {
    "Getting in between": ("run", "resume", "shell-init", "serve", "env", "doctor", "demo"),
    "Looking": (
        *("sessions", "log", "frames", "ops", "show", "diff", "play", "search"),
        *("bloat", "context", "alerts", "status", "ui"),
    ),
    "Going back": ("rewind", "undo", "redo", "evict", "mark", "replay", "fork", "compare", "pick"),
    "Keeping": ("export", "import", "rm", "gc"),
}
_PASSES_ON_THE_REST = {"allow_interspersed_args": False}


def main() -> None:
    _prepare_streams()
    try:
        try:
            build(sys.argv[1] if len(sys.argv) > 1 else None)(prog_name="ctxproxy")
        finally:
            sys.stdout.flush()
    except CtxproxyError as error:
        _fail(str(error), getattr(error, "status", 1))
    except sqlite3.Error as error:
        _fail(f"The store cannot be used: {error}. Check for a full disk, then run `ctxproxy doctor --store`.")
    except BrokenPipeError:
        _drop_output()
    except OSError as error:
        _fail(_described(error))


def build(wanted: str | None = None) -> typer.Typer:
    commands = [(panel, name) for panel, names in _COMMANDS.items() for name in names]
    chosen = [each for each in commands if each[1] == wanted]
    if not chosen:
        from ctxproxy.cli.completing import mend_zsh_script

        mend_zsh_script()
    app = typer.Typer(
        cls=Group,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback(invoke_without_command=True)(_root)
    for panel, name in chosen or commands:
        word = name.replace("-", "_")
        function = getattr(import_module(f"ctxproxy.cli.commands.{word}{'_' * iskeyword(word)}"), f"{word}_command")
        settings = _PASSES_ON_THE_REST if name == "run" else None
        # In zsh, typer would cut the summary short and lose its apostrophes.
        summary = (function.__doc__ or "").partition("\n")[0].replace("'", "’")
        app.command(name, cls=Command, short_help=summary, rich_help_panel=panel, context_settings=settings)(function)
    return app


def _prepare_streams() -> None:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
        getattr(sys, name).reconfigure(errors="backslashreplace")
        if getattr(sys, name).isatty():
            setattr(sys, name, guarded(getattr(sys, name)))


def _drop_output() -> None:
    """What cannot be written would be tried again at the exit, and be complained of."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _described(error: OSError) -> str:
    try:
        os.getcwd()
    except FileNotFoundError:
        return "The current folder has been deleted. `cd` to one that exists, and run the command again."
    where = f": {os.fsdecode(error.filename)}" if error.filename else ""
    return f"{error.strerror or error}{where}. Mend that and run the command again."


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"ctxproxy {version('ctxproxy')}")
        raise typer.Exit


def _root(
    context: typer.Context,
    _version: bool = typer.Option(False, "--version", callback=_print_version, is_eager=True, help="Show the version."),
) -> None:
    """Time travel for any coding agent: record, rewind, fork and replay conversation and files together.

    Start with `ctxproxy demo`, or `ctxproxy run -- claude`.
    """
    if context.invoked_subcommand is None:
        print(context.get_help())
        raise typer.Exit(2)


def _fail(message: str, status: int = 1) -> None:
    from ctxproxy.cli import output

    try:
        sys.stdout.flush()
    except OSError:
        _drop_output()
    output.say(f"ctxproxy: {message}", stream=sys.stderr, hang=2)
    sys.exit(status)
