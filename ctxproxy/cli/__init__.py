"""The command line: it parses and prints, and leaves the rest to the actions."""

import os
import sqlite3
import sys
from importlib import import_module

import typer

from ctxproxy.errors import CtxproxyError

# Only the module of the command in hand is imported, which keeps start-up short.
_COMMANDS: dict[str, dict[str, tuple[str, ...]]] = {
    "Getting in between": {
        "launching": ("run", "resume", "shell-init", "serve", "env"),
        "checking": ("doctor",),
        "demonstrating": ("demo",),
    },
    "Looking": {
        "listing": ("sessions", "log", "frames", "ops"),
        "showing": ("show", "diff"),
        "playing": ("play",),
        "searching": ("search",),
        "weighing": ("bloat", "context"),
        "telling": ("alerts", "status"),
        "browsing": ("ui",),
    },
    "Going back": {
        "going_back": ("rewind", "undo", "redo", "evict", "mark"),
        "replaying": ("replay",),
        "forking": ("fork", "compare", "pick"),
    },
    "Keeping": {"moving_sessions": ("export", "import"), "keeping": ("rm", "gc")},
}
_DEFAULT_GUARD_TOKENS = 10_000
_PASSES_ON_THE_REST = {"allow_interspersed_args": False}


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.argv = _with_guard_size(sys.argv)
    try:
        build(sys.argv[1] if len(sys.argv) > 1 else None)(prog_name="ctxproxy")
    except CtxproxyError as error:
        _fail(str(error), getattr(error, "status", 1))
    except sqlite3.Error as error:
        _fail(f"The store cannot be used: {error}. Check for a full disk, then run `ctxproxy doctor --store`.")
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        where = f": {os.fsdecode(error.filename)}" if error.filename else ""
        _fail(f"{error.strerror or error}{where}. Mend that and run the command again.")


def build(wanted: str | None = None) -> typer.Typer:
    commands = [
        (panel, module, name)
        for panel, modules in _COMMANDS.items()
        for module, names in modules.items()
        for name in names
    ]
    app = typer.Typer(
        no_args_is_help=True, pretty_exceptions_enable=False, context_settings={"help_option_names": ["-h", "--help"]}
    )
    app.callback()(_root)
    for panel, module, name in [each for each in commands if each[2] == wanted] or commands:
        function = getattr(import_module(f"ctxproxy.cli.{module}"), f"{name.replace('-', '_')}_command")
        app.command(name, rich_help_panel=panel, context_settings=_PASSES_ON_THE_REST if name == "run" else None)(
            function
        )
    return app


def _with_guard_size(argv: list[str]) -> list[str]:
    """`--guard` may come without its number, which the parser cannot express."""
    own = argv[: argv.index("--")] if "--" in argv else argv
    if "--guard" not in own or "".join(own[own.index("--guard") + 1 :][:1]).isdecimal():
        return argv
    at = own.index("--guard")
    return [*argv[:at], f"--guard={_DEFAULT_GUARD_TOKENS}", *argv[at + 1 :]]


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"ctxproxy {version('ctxproxy')}")
        raise typer.Exit


def _root(
    _version: bool = typer.Option(False, "--version", callback=_print_version, is_eager=True, help="Show the version."),
) -> None:
    """Time travel for any coding agent: record, rewind, fork and replay conversation and files together.

    Start with `ctxproxy demo`, or `ctxproxy run -- claude`.
    """


def _fail(message: str, status: int = 1) -> None:
    from ctxproxy.cli import output

    output.say(f"ctxproxy: {message}", stream=sys.stderr, hang=2)
    sys.exit(status)
