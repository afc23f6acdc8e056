"""`ctxproxy compare`."""

import sys
from dataclasses import asdict
from typing import Annotated

import typer

from ctxproxy.cli import completing, output
from ctxproxy.cli.common import (
    AsJson,
    SessionName,
    opened,
    session_to_read,
    workspace_here,
)
from ctxproxy.cli.comparing import Check
from ctxproxy.cli.side_by_side import print_comparison
from ctxproxy.errors import CtxproxyError
from ctxproxy.lookup.sessions import label, named_session
from ctxproxy.operations.compare import comparison, difference, forks_to_compare
from ctxproxy.workspace import summarize, unified_diff


def compare_command(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SESSION...]", help="Default: this session's forks.", autocompletion=completing.sessions
        ),
    ] = None,
    check: Check = None,
    diff: Annotated[bool, typer.Option("--diff", help="Show how the files of two differ.")] = False,
    session: SessionName = None,
    as_json: AsJson = False,
) -> None:
    """Show forks side by side, counted from the fork point.

    Examples:
      ctxproxy compare                       # This session's forks
      ctxproxy compare --check "pytest -q"   # With the tests run in each
      ctxproxy compare fork-1 fork-2 --diff  # How the files of two differ
    """
    with opened() as app:
        forks = [named_session(app.store, workspace_here(app), name) for name in names or ()]
        forks = forks or forks_to_compare(app, session_to_read(app, session))
        if not diff:
            rows = comparison(app, forks, check)
            (output.print_json if as_json else print_comparison)(rows)
            return
        if len(forks) != 2:
            raise CtxproxyError(f"--diff compares two forks. Name two of: {', '.join(map(label, forks))}.")
        changes = difference(app, *forks)
        if as_json:
            output.print_json([asdict(summary) for summary in summarize(app.files, changes)])
        else:
            print(
                f"a/ is {label(forks[0])}, b/ is {label(forks[1])}{'' if changes else ': their files are the same'}",
                file=sys.stderr,
            )
            output.patch(unified_diff(app.files, changes))
