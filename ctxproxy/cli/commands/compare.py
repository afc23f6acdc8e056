"""`ctxproxy compare`."""

from typing import Annotated

import typer

from ctxproxy.cli import completing, output
from ctxproxy.cli.common import AsJson, Check, SessionName, open_project
from ctxproxy.cli.side_by_side import print_comparison
from ctxproxy.errors import CtxproxyError
from ctxproxy.lookup.sessions import label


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
    with open_project() as project:
        if not diff:
            rows = project.compare(names or (), check=check, session=session)
            (output.print_json if as_json else print_comparison)(rows)
            return
        forks = [project.named_session(name) for name in names] if names else project.forks(session)
        if len(forks) != 2:
            raise CtxproxyError(f"--diff compares two forks. Name two of: {', '.join(map(label, forks))}.")
        files, patch = project.compare_files(*forks)
    if as_json:
        output.print_json(files)
    else:
        same = "" if files else ": their files are the same"
        output.say(f"a/ is {label(forks[0])}, b/ is {label(forks[1])}{same}", stream=output.stderr())
        output.patch(patch)
