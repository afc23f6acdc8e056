"""The options that many commands share, and the state that they start from."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from ctxproxy.authorship.observing import finish_interrupted_restore
from ctxproxy.cli import completing, output
from ctxproxy.config import load_settings
from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Session
from ctxproxy.lookup.sessions import choose_session, current_workspace, label, side_by_side
from ctxproxy.reports import views
from ctxproxy.state.app import App
from ctxproxy.text import wording
from ctxproxy.text.wording import harmless
from ctxproxy.workspace import needs_recovery

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
SessionName = Annotated[
    str | None,
    typer.Option(
        "--session",
        metavar="ID",
        help="An id, its start, or a name. Default: the latest here.",
        autocompletion=completing.sessions,
    ),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only show the plan.")]
Routes = Annotated[
    list[str] | None,
    typer.Option("--route", metavar="HOST=URL", help="Treat HOST as a model API, and send its traffic to URL."),
]
REF_HELP = "A turn (3), a step (3.2), `last`, a frame id or a mark."
Ref = Annotated[str, typer.Argument(metavar="REF", help=REF_HELP, autocompletion=completing.refs)]


@contextmanager
def opened(**flags: Any) -> Iterator[App]:
    """`flags` override the settings of the same name, unless None."""
    app = App(replace(load_settings(), **{name: value for name, value in flags.items() if value is not None}))
    try:
        _recover(app)
        yield app
    finally:
        app.close()


def current_folder() -> Path:
    """A rewind may have deleted the very folder that the shell is in, and `undo` must work from there."""
    try:
        return Path.cwd()
    except FileNotFoundError:
        if os.path.isabs(as_the_shell_has_it := os.environ.get("PWD", "")):
            return Path(as_the_shell_has_it).resolve()
        raise


def workspace_here(app: App) -> str:
    return current_workspace(app, current_folder())


def session_to_read(app: App, name: str | None, ref: str | None = None) -> Session:
    return choose_session(app, workspace_here(app), name, ref)


def session_to_change(app: App, name: str | None, ref: str | None = None) -> Session:
    workspace = workspace_here(app)
    rivals = side_by_side(app, workspace, name, ref)
    if len(rivals) < 2:
        return choose_session(app, workspace, name, ref)
    described = [_described(app, session) for session in rivals]
    if not output.can_ask():
        listing = "\n".join(f"  {line}" for line in described)
        raise CtxproxyError(f"Several sessions have worked here side by side. Name one with --session:\n{listing}")
    from ctxproxy.cli.picker import pick_one

    return rivals[pick_one("Several sessions have worked here side by side. Which one?", described)]


def split_at_dashes(words: list[str]) -> tuple[list[str], list[str]]:
    """A command's arguments before and after `--`, which the parser has dropped."""
    after = len(sys.argv) - sys.argv.index("--") - 1 if "--" in sys.argv else 0
    return words[: len(words) - after], words[len(words) - after :]


def _described(app: App, session: Session) -> str:
    prompt = next((node.text for node in reversed(app.store.nodes.path(session.head)) if node.starts_turn), None)
    return (
        f"{label(session)}  {session.agent:<8} {output.ago(views.iso(session.updated)):<8} "
        f" {wording.one_line(prompt or '', 44)}"
    )


def _recover(app: App) -> None:
    if not (app.settings.home / "files.db").exists():
        return
    try:
        for root in needs_recovery(app.files):
            if outcome := finish_interrupted_restore(app, str(root)):
                print(harmless(f"ctxproxy: {outcome}"), file=sys.stderr)
    except CtxproxyError as error:
        # The command in hand may not need the snapshots, or may be the one that mends them.
        print(harmless(f"ctxproxy: {error}"), file=sys.stderr)
