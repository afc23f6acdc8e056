"""`ctxproxy rm`."""

from typing import Annotated

import typer

from ctxproxy.cli import chat_context, completing, output
from ctxproxy.cli.common import AsJson, DryRun, Yes, open_project
from ctxproxy.cli.confirming import propose
from ctxproxy.operations.rm import Remove


def rm_command(
    names: Annotated[
        list[str],
        typer.Argument(metavar="SESSION...", help="An id, its start, or a name.", autocompletion=completing.sessions),
    ],
    force: Annotated[
        bool, typer.Option("--force", help="Even if it is working, or its fork holds unsaved work.")
    ] = False,
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Delete a session.

    The messages and snapshots that only it used go too, and so does a fork's folder.

    Examples:
      ctxproxy rm fork-2                # Refuses if it holds unsaved work
      ctxproxy rm fork-2 --force --yes  # Regardless, and unasked
    """
    with open_project() as project:
        if (chat := chat_context.current.get()) and chat.session in (project.named_session(name).id for name in names):
            output.need_terminal("Removing this conversation's own session")
        propose(project, Remove(names, force), None, yes=yes, dry_run=dry_run, as_json=as_json)
