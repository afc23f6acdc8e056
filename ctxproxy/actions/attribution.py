"""Whose change is it: which changes to the files go with the steps that an operation drops."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from ctxproxy.actions.app import App
from ctxproxy.agents import tools
from ctxproxy.dialects import Block
from ctxproxy.store import Owner, Span
from ctxproxy.workspace import Change


@dataclass
class Attribution:
    taken: list[Change] = field(default_factory=list)
    """To take back, oldest first."""
    by_person: set[bytes] = field(default_factory=set)
    by_others: set[bytes] = field(default_factory=set)
    """Changed by another session, or while its tools ran too."""
    unsure: set[bytes] = field(default_factory=set)
    """Taken back with an interrupted call that does not name them."""


def attribute(
    app: App, spans: Iterable[Span], session_id: str, kept: Collection[str], dropped: Collection[str]
) -> Attribution:
    """All of the session's changes in these spans go, its operations' too, except those of the `kept` steps."""
    found = Attribution()
    for span in spans:
        changes = app.files.diff(span.before, span.after)
        files = {change.path for change in changes if is_file(change)}
        owners = working_owners(app, span)
        ours = [
            each for each in owners if each.step not in kept and (each.session == session_id or each.step in dropped)
        ]
        others = [each for each in owners if each not in ours]
        if span.operation and span.session == session_id:
            found.taken += changes
        elif span.operation:
            found.by_others |= files
        elif not owners:
            found.by_person |= files
        else:
            taken = share_of(app, changes, ours, others)
            found.taken += taken
            taken_files = files.intersection(change.path for change in taken)
            if any(each.session != session_id for each in others) or ours:
                found.by_others |= (
                    files - taken_files - _named(app, files, [e for e in others if e.session == session_id])
                )
            if ours and all(each.doubt for each in ours):
                found.unsure |= taken_files - _named(app, taken_files, ours)
    return found


def changes_of(app: App, step_ids: Sequence[str]) -> list[Change]:
    """What these steps and their subagents did, oldest first."""
    wanted = set(step_ids)
    changes: list[Change] = []
    for span in app.store.spans.of_steps(step_ids):
        owners = working_owners(app, span)
        ours = [each for each in owners if each.step in wanted]
        changes += share_of(app, app.files.diff(span.before, span.after), ours, [e for e in owners if e not in ours])
    return changes


def working_owners(app: App, span: Span) -> list[Owner]:
    owners = [owner for owner in app.store.spans.owners(span) if owner.doubt != "late"]
    frames = app.store.frames.many([owner.frame for owner in owners])
    return [
        each
        for each in owners
        if each.frame in frames and (frames[each.frame].tool_calls or not frames[each.frame].ended)
    ]


def share_of(app: App, changes: list[Change], ours: Sequence[Owner], others: Sequence[Owner]) -> list[Change]:
    """Where others' tools ran too, a file goes to the call that names it."""
    if not ours or not others:
        return changes if ours else []
    files = {change.path for change in changes if is_file(change)}
    mine = _named(app, files, ours) - _named(app, files, others)
    return [each for each in changes if each.path in mine or any(path.startswith(each.path + b"/") for path in mine)]


def calls_of(app: App, frame_id: str) -> list[Block]:
    frame = app.store.frames.find(frame_id)
    if frame is None or not frame.tool_calls:
        return []
    answer = app.store.frames.answer_blocks(frame)
    return [block for block in answer if block.kind == "call"]


def is_file(change: Change) -> bool:
    return any(entry and entry.kind in ("file", "link") for entry in (change.before, change.after))


def _named(app: App, paths: Iterable[bytes], owners: Sequence[Owner]) -> set[bytes]:
    calls = [call for owner in owners for call in calls_of(app, owner.frame)]
    # What a file is to contain names nothing.
    text = "\n".join(
        each for call in calls for each in [*tools.commands(call), *tools.paths(call)] or [tools.argument_text(call)]
    )
    return {path for path in paths if text and _names(text, os.fsdecode(path))}


def _names(text: str, path: str) -> bool:
    """By its path, its last name, or a folder above it."""
    parts = path.split("/")
    names = [parts[-1], *("/".join(parts[:end]) for end in range(1, len(parts) + 1))]
    present = [name for name in names if name in text]
    return any(re.search(rf"(?<![\w.-]){re.escape(name)}/?(?![\w./-])", text) for name in present)
