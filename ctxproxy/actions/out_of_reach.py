"""What the dropped steps did that a restore cannot take back."""

import os
from collections.abc import Iterator, Sequence

from ctxproxy.actions import wording
from ctxproxy.actions.app import App
from ctxproxy.actions.attribution import calls_of
from ctxproxy.actions.plans import Caution
from ctxproxy.agents import effects
from ctxproxy.bloat.subjects import relative
from ctxproxy.dialects import Block
from ctxproxy.history.model import Node, Session
from ctxproxy.workspace import RestorePlan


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
