"""`ctxproxy pick`."""

from functools import partial
from typing import Annotated

import typer

from ctxproxy.cli import completing
from ctxproxy.cli.common import (
    AsJson,
    DryRun,
    Yes,
    current_folder,
    opened,
    workspace_here,
)
from ctxproxy.cli.confirming import propose
from ctxproxy.cli.file_options import Keep, Markers, Take
from ctxproxy.lookup.sessions import named_session
from ctxproxy.operations.pick import origin_of, plan_pick
from ctxproxy.operations.planning.file_wish import FileWish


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

    Examples:
      ctxproxy pick fork-2 --dry-run  # What it would bring
      ctxproxy pick fork-2            # Bring it back
    """
    with opened() as app:
        fork = named_session(app.store, workspace_here(app), name)
        origin, here = origin_of(app, fork), current_folder()
        # A path means the same file in either folder.
        files = FileWish.typed(fork if here.is_relative_to(fork.workspace) else origin, here, keep, take, markers)
        planner = partial(plan_pick, app, fork_id=fork.id, files=files)
        propose(app, origin, planner, yes=yes, dry_run=dry_run, as_json=as_json)
