"""compare and pick."""

import sys
from dataclasses import asdict
from functools import partial
from typing import Annotated

import typer

from ctxproxy.cli import completing, output
from ctxproxy.cli.common import (
    AsJson,
    DryRun,
    SessionName,
    Yes,
    current_folder,
    opened,
    session_to_read,
    workspace_here,
)
from ctxproxy.cli.confirming import propose
from ctxproxy.cli.file_options import Keep, Markers, Take
from ctxproxy.cli.showing import print_patch
from ctxproxy.cli.side_by_side import print_comparison
from ctxproxy.errors import CtxproxyError
from ctxproxy.lookup.sessions import label, named_session
from ctxproxy.operations.compare import comparison, difference, forks_to_compare
from ctxproxy.operations.pick import origin_of, plan_pick
from ctxproxy.operations.planning.file_wish import FileWish
from ctxproxy.workspace import summarize, unified_diff

Check = Annotated[
    str | None, typer.Option(metavar="CMD", help="A shell command to run in each fork, such as the tests.")
]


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
    """Show forks side by side, counted from the fork point."""
    with opened() as app:
        forks = [named_session(app, workspace_here(app), name) for name in names or ()]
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
            print_patch(unified_diff(app.files, changes))


def pick_command(
    name: Annotated[
        str, typer.Argument(metavar="SESSION", help="The fork's name or id.", autocompletion=completing.sessions)
    ],
    keep: Keep = None,
    take: Take = None,
    markers: Markers = False,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Bring a fork's files and conversation back.

    They go to the session that it came from, whose agent carries on with them. `ctxproxy undo` takes it back.
    """
    with opened() as app:
        fork = named_session(app, workspace_here(app), name)
        origin, here = origin_of(app, fork), current_folder()
        # A path means the same file in either folder.
        files = FileWish.typed(fork if here.is_relative_to(fork.workspace) else origin, here, keep, take, markers)
        planner = partial(plan_pick, app, fork_id=fork.id, files=files)
        propose(app, origin, planner, yes=yes, dry_run=dry_run, as_json=as_json)
