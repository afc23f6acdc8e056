"""What a person should know before confirming a plan."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ctxproxy.actions import wording
from ctxproxy.actions.app import App
from ctxproxy.actions.attribution import Attribution, calls_of
from ctxproxy.actions.plans import Caution
from ctxproxy.actions.points import Point
from ctxproxy.actions.sessions import is_working
from ctxproxy.agents import effects
from ctxproxy.bloat.subjects import relative
from ctxproxy.dialects import Block
from ctxproxy.history.model import Node, Session
from ctxproxy.workspace import RestorePlan, git_head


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


def beyond_reach(
    app: App, session: Session, now: str, steps: Sequence[Node], restoring: RestorePlan
) -> Iterator[Caution]:
    # Ignored files come and go with every build, so they are named only where a call named them.
    left = {os.fsdecode(each.path): each.reason for each in restoring.left if each.reason != "ignored"}
    for step in steps:
        for call in _calls_under(app, step):
            written = [relative(path, step.workspace) for path in effects.paths_written(call)]
            outside = [path for path in written if path.startswith(("/", "~")) and not effects.is_device(path)]
            done = [f"ran `{wording.one_line(command)}`" for command in effects.outside_commands(call)]
            for what in done + ([f"wrote {wording.listed(outside)}"] if outside else []):
                yield Caution("outside-effect", f"Step {step.ref} {what}, which a restore does not take back.")
            for path in written:
                if reason := _why_skipped(app, now, path):
                    left.setdefault(path, reason)
    if left:
        described = [f"{path} ({reason.replace('-', ' ')})" for path, reason in sorted(left.items())]
        yield Caution("not-captured", f"Left as they are: {wording.listed(described, 10)}.")


def _calls_under(app: App, step: Node) -> list[Block]:
    return [call for node in (step, *app.store.nodes.subagents_of(step.id)) for call in calls_of(app, node.id)]


def _why_skipped(app: App, tree: str, path: str) -> str | None:
    if path.startswith(("/", "~", ".git/")):
        return None
    parts = os.fsencode(path).split(b"/")
    entries = (app.files.entry(tree, b"/".join(parts[:end])) for end in range(1, len(parts) + 1))
    return next((entry.reason for entry in entries if entry and entry.kind == "skipped"), None)


def _names(paths: Iterable[bytes], only: Sequence[bytes]) -> str:
    wanted = (path for path in paths if not only or any(path == each or path.startswith(each + b"/") for each in only))
    return wording.listed([os.fsdecode(path) for path in sorted(wanted)], 10)
