"""The options that many commands share, and the state that they start from."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

from ctxproxy.cli import chat_context, completing, output
from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Session
from ctxproxy.lookup.sessions import label
from ctxproxy.operations.request import SeveralSessions
from ctxproxy.project import Project
from ctxproxy.reports import listings
from ctxproxy.text import wording
from ctxproxy.text.wording import harmless


def _session_or_the_chats(name: str | None) -> str | None:
    return name or (chat.session if (chat := chat_context.current.get()) else None)


def not_in_chat(option: typer.CallbackParam, value: Any) -> Any:
    """For an option that never ends, runs a program, sends a key elsewhere, or reads other workspaces."""
    if value:
        output.need_terminal(option.opts[0])
    return value


AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
SessionName = Annotated[
    str | None,
    typer.Option(
        "--session",
        metavar="ID",
        help="An id, its start, or a name. Default: the latest here.",
        autocompletion=completing.sessions,
        callback=_session_or_the_chats,
    ),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only show the plan.")]
Routes = Annotated[
    list[str] | None,
    typer.Option(
        "--route",
        metavar="HOST=URL",
        help="Treat HOST as a model API, and send its traffic to URL.",
        callback=not_in_chat,
    ),
]
ChatYes = Annotated[bool, typer.Option("--yes", "-y", help="In the chat, do not ask. A terminal never asks.")]
Keep = Annotated[
    list[str] | None, typer.Option(metavar="PATH", help="Leave this file or folder as it is now. Repeatable.")
]
Take = Annotated[
    list[str] | None,
    typer.Option(metavar="PATH", help="Overwrite this file or folder, whoever changed it. Repeatable."),
]
KeepGit = Annotated[
    bool | None,
    typer.Option(
        "--keep-git",
        show_default=False,
        help="Leave HEAD, branches, tags, the stash and the index as they are.",
    ),
]
Markers = Annotated[
    bool, typer.Option("--markers", help="Go through a conflict, and write both sides between conflict markers.")
]
Operation = Annotated[
    str | None,
    typer.Argument(
        metavar="OP", help="An id from `ctxproxy ops`. Default: the latest.", autocompletion=completing.operations
    ),
]
Check = Annotated[
    str | None,
    typer.Option(metavar="CMD", help="A shell command to run in each fork, such as the tests.", callback=not_in_chat),
]
REF_HELP = "A turn (3), a step (3.2), `last`, a frame id or a mark."
Ref = Annotated[str, typer.Argument(metavar="REF", help=REF_HELP, autocompletion=completing.refs)]


@contextmanager
def open_project(folder: Path | None = None, *, recover: bool = True) -> Iterator[Project]:
    """The workspace of `folder` or of the current one, after finishing any restore that a crash interrupted."""
    if chat := chat_context.current.get():
        yield chat.project
        return
    with closing(Project.open(folder or current_folder())) as project:
        for outcome in project.recover() if recover else ():
            output.write(harmless(f"ctxproxy: {outcome}"), output.stderr())
        yield project


def typed_path(path: Path) -> Path:
    """In chat it starts at the workspace and must stay inside, since the proxy's token gives no right to more."""
    if not output.in_chat():
        return path
    resolved = (current_folder() / path).resolve()
    if not resolved.is_relative_to(current_folder()):
        output.need_terminal(f"A path outside the workspace, such as {path},")
    return resolved


def session_for_change(project: Project, name: str | None, ref: str | None = None) -> Session:
    try:
        return project.session_to_change(name, ref)
    except SeveralSessions as unclear:
        return ask_which(project, unclear.sessions)


def ask_which(project: Project, sessions: list[Session]) -> Session:
    """The answer to `SeveralSessions`. With no terminal to ask on, it fails and lists them."""
    described = [
        f"{label(each)}  {each.agent:<8} {output.ago(listings.iso(each.updated)):<8} "
        f" {wording.one_line(project.last_prompt(each), 44)}"
        for each in sessions
    ]
    if not output.can_ask():
        listing = "\n".join(f"  {line}" for line in described)
        raise CtxproxyError(f"Several sessions have worked here side by side. Name one with --session:\n{listing}")
    from ctxproxy.cli.picker import pick_one

    return sessions[pick_one("Several sessions have worked here side by side. Which one?", described)]


def current_folder() -> Path:
    """A rewind may have deleted the very folder that the shell is in, and `undo` must work from there."""
    if chat := chat_context.current.get():
        return Path(chat.project.dir)
    try:
        return Path.cwd()
    except FileNotFoundError:
        if os.path.isabs(as_the_shell_has_it := os.environ.get("PWD", "")):
            return Path(as_the_shell_has_it).resolve()
        raise
