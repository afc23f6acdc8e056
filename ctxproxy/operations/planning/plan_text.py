"""A plan in words, the same in the terminal, in the chat and in a message."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from rich.cells import cell_len

from ctxproxy.history.model import Node
from ctxproxy.operations.git import text as git_text
from ctxproxy.operations.request import Line
from ctxproxy.text import wording
from ctxproxy.workspace import FileSummary

if TYPE_CHECKING:
    from ctxproxy.operations.planning.plans import ViewPlan

_MOST_TURNS = 12
_VERBS = {"added": "restore", "modified": "change", "deleted": "delete"}


def plan_lines(plan: "ViewPlan", most_files: int | None = None) -> list[Line]:
    lines: list[Line] = [("title", plan.description[0].upper() + plan.description[1:])]
    for heading, steps in (("Leaves the conversation", plan.dropped), ("Comes into the conversation", plan.restored)):
        if steps:
            lines += [("heading", heading), *_turn_lines(steps)]
    if plan.files:
        lines += [("heading", "Files"), *file_lines(plan.files[:most_files], plan.merged, plan.kind)]
        if most_files and len(plan.files) > most_files:
            lines.append(("quiet", f"  and {len(plan.files) - most_files} more"))
    else:
        lines.append(("heading", "No file changes"))
    lines += git_text.lines(plan.git)
    if plan.tokens_freed:
        verb = "shrinks" if plan.tokens_freed > 0 else "grows"
        lines.append(("heading", f"The context {verb} by {wording.tokens(abs(plan.tokens_freed))} tokens"))
    for note in plan.notes:
        lines += [("heading", "Note for the model"), ("quiet", f"  {note}")]
    lines += [("plain", remark) for remark in plan.remarks]
    lines += [("warning", f"{warning.kind}: {warning.message}") for warning in plan.warnings]
    return lines


def outcome_lines(plan: "ViewPlan", command: str = "ctxproxy") -> list[str]:
    """What to do next, once a plan is applied."""
    if plan.changes_nothing:
        return ["There was nothing to change."]
    lines = [f"Done. `{command} {'redo' if plan.kind == 'undo' else 'undo'}` takes it back."]
    if command == "ctx":
        lines += plan.recap
    if plan.dropped and plan.is_saved:
        lines.append("Start the agent again with `ctxproxy resume`.")
    elif plan.dropped:
        lines += [
            "Type your next prompt."
            if command == "ctx"
            else "Type your next prompt in the agent, or start it again with `ctxproxy resume`.",
            "The agent's own screen still shows the dropped turns. The model no longer sees them.",
        ]
    return [*lines, *filter(None, [plan.saving])]


def file_lines(files: Sequence[FileSummary], merged: Sequence[str] = (), kind: str = "rewind") -> Iterator[Line]:
    width = min(max((cell_len(each.path) for each in files), default=0), 50)
    for each in files:
        counts = "binary" if each.added is None else f"+{each.added} -{each.removed}"
        verb = (
            "merge"
            if each.path in merged
            else "add"
            if kind == "pick" and each.status == "added"
            else _VERBS[each.status]
        )
        path = each.path.replace("\n", "␊")
        yield each.status, f"  {verb:<8}{path}{' ' * (width - cell_len(path))}  {counts}"


def _turn_lines(steps: Sequence[Node]) -> list[Line]:
    lines: list[Line] = []
    for turn, grouped in groupby(steps, key=lambda step: step.turn):
        first, *rest = grouped
        if first.starts_turn:
            lines.append(("plain", f"  turn {turn}  {wording.cut(wording.one_line(first.text or '', 64), 64)}"))
        else:
            lines.append(("plain", f"  steps {first.ref} to {rest[-1].ref}" if rest else f"  step {first.ref}"))
    if len(lines) > _MOST_TURNS:
        half = _MOST_TURNS // 2
        lines[half:-half] = [("quiet", f"  and {len(lines) - 2 * half} more")]
    return lines
