"""rewind, undo, redo and evict."""

from collections.abc import Callable
from typing import Annotated

import typer

from ctxproxy.cli import completing
from ctxproxy.cli.common import (
    current_folder,
    opened,
    session_to_change,
)
from ctxproxy.cli.confirming import propose
from ctxproxy.cli.file_options import Keep, Take
from ctxproxy.history.model import Session
from ctxproxy.operations.planning.file_wish import FileWish
from ctxproxy.operations.planning.plans import ViewPlan
from ctxproxy.operations.undo import session_of_operation
from ctxproxy.state.app import App

Operation = Annotated[
    str | None,
    typer.Argument(
        metavar="OP", help="An id from `ctxproxy ops`. Default: the latest.", autocompletion=completing.operations
    ),
]


def _propose_for(
    plan: Callable[[App, Session, str | None, FileWish], ViewPlan],
    op: str | None,
    name: str | None,
    keep: Keep,
    take: Take,
    markers: bool,
    **how: bool,
) -> None:
    with opened() as app:
        chosen = session_to_change(app, name or session_of_operation(app, op))
        files = FileWish.typed(chosen, current_folder(), keep, take, markers)
        propose(app, chosen, lambda session: plan(app, session, op, files), **how)
