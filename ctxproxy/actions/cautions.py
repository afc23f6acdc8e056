"""What a person should know before confirming a plan."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ctxproxy.actions import wording
from ctxproxy.actions.app import App
from ctxproxy.actions.attribution import Attribution
from ctxproxy.actions.plans import Caution
from ctxproxy.actions.points import Point
from ctxproxy.actions.sessions import is_working
from ctxproxy.history.model import Session
from ctxproxy.workspace import git_head


def agent_working(app: App, session: Session) -> Iterator[Caution]:
    if is_working(app, session):
        yield Caution(
            "agent-working",
            "The agent is in the middle of a turn, unless you interrupted it."
            " If its step is dropped, it is stopped at its next call.",
        )


def other_hands(found: Attribution, *, exact: bool, only: Sequence[bytes]) -> Iterator[Caution]:
    fate = "reverted too" if exact else "kept"
    if paths := _names(found.by_person, only):
        yield Caution("your-edits", f"Your own changes are {fate}: {paths}.")
    if paths := _names(found.unsure, only):
        yield Caution(
            "your-edits",
            f"These changed during or after an unfinished tool call, and go with it: {paths}. If they are"
            " yours, `undo` brings them back.",
        )
    if paths := _names(found.by_others, only):
        yield Caution("other-session", f"Changes that another session made, or may have made, are {fate}: {paths}.")


def head_moved(session: Session, point: Point) -> Iterator[Caution]:
    now = git_head(Path(session.workspace))
    if point.git_head and now and now != point.git_head and not point.imported:
        was, new = (re.sub(r"([0-9a-f]{8})[0-9a-f]{32,}", r"\1", head) for head in (point.git_head, now))
        yield Caution("head-moved", f"git has moved from {was} to {new}. Commits and branches stay as they are.")


def _names(paths: Iterable[bytes], only: Sequence[bytes]) -> str:
    wanted = (path for path in paths if not only or any(path == each or path.startswith(each + b"/") for each in only))
    return wording.listed([os.fsdecode(path) for path in sorted(wanted)], 10)
