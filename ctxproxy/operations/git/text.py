"""The repository's part of a plan, in words and in JSON."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import TypedDict

from ctxproxy.operations.request import Line, Tone
from ctxproxy.text import wording
from ctxproxy.workspace import display
from ctxproxy.workspace.repository.moves import Move
from ctxproxy.workspace.repository.plan_model import GitPlan, Reason
from ctxproxy.workspace.repository.state import BRANCHES, HEAD, INDEX, PROGRESS, STASH, TAGS, is_ref, stash_commit

_MOST = 10
_WHY: dict[Reason, str] = {
    "pushed": "it was pushed",
    "foreign": "it holds later work, or work that is not the dropped steps'",
    "worktree": "another worktree has the branch checked out",
    "checked-out": "it is checked out",
    "no-branch": "the branch that it was on is gone",
    "uncaptured": "it holds work on files that no snapshot covers",
    "pruned": "git has pruned what it held before",
}


class RefMove(TypedDict):
    ref: str
    before: str | None
    after: str | None


def as_json(plan: GitPlan | None) -> list[RefMove]:
    if plan is None:
        return []
    moves = list(plan.moves.refs)
    if plan.now.stash != plan.target.stash:
        moves.append(Move(STASH, *(stash_commit(each[-1]) if each else None for each in plan.moves.stash)))
    return [
        {"ref": readable(name), "before": before and readable(before), "after": after and readable(after)}
        for name, before, after in moves
    ]


def lines(plan: GitPlan | None) -> Iterator[Line]:
    if not (plan and plan.moves):
        return
    now, target = plan.now, plan.target
    yield "heading", "Repository"
    for name, before, after in plan.moves.refs:
        if before and after:
            yield _line(
                "modified", "switch" if name == HEAD else "move", f"{named(name)}  {_short(before)} → {_short(after)}"
            )
        else:
            yield _line(
                *(("added", "restore") if after else ("deleted", "delete")),
                f"{named(name)}  {_short(before or after or '')}",
            )
    yield from _commit_lines("deleted", "drop", plan.leaving)
    yield from _commit_lines("added", "add", plan.arriving)
    yield from (_line("deleted", "drop", _stashed(each)) for each in now.stash if each not in target.stash)
    yield from (_line("added", "restore", _stashed(each)) for each in target.stash if each not in now.stash)
    if staged := [readable(path) for path, entries in target.staged.items() if entries != now.staged.get(path)]:
        yield _line("added", "stage", wording.listed(staged))
    if unstaged := [readable(path) for path in now.staged if path not in target.staged]:
        yield _line("deleted", "unstage", wording.listed(unstaged))
    if now.progress != target.progress and (now.unfinished or target.unfinished):
        yield _line("modified", "resume" if target.unfinished else "abort", target.unfinished or now.unfinished or "")


def what_stays(plan: GitPlan | None) -> Iterator[str]:
    """For the person."""
    if plan is None:
        return
    now, target = plan.now, plan.target
    for part, reason in plan.stays.items():
        if reason == "unfinished":
            yield f"The repository stays as it is, since you are in the middle of {now.unfinished}."
        elif part == HEAD or is_ref(part):
            value = target.head if part == HEAD else target.refs.get(part)
            is_moved = value != (now.head if part == HEAD else now.refs.get(part))
            fate = f"{'goes back only to' if is_moved else 'stays at'} {_short(value)}" if value else "is not restored"
            yield f"{named(part)} {fate}, since {_WHY[reason]}."
        elif part == STASH and reason != "foreign":
            yield f"An entry of the stash is left as it is, since {_WHY[reason]}."
        elif part == INDEX and reason == "pruned":
            yield f"Not all that was staged is staged again, since {_WHY[reason]}."
    if holds_dropped_commits(plan):
        yield (
            "These commits stay while their files go back, so `git status` will show their reverse:"
            f" {_commits(plan.staying)}. Commit that to revert them, or `git restore` the files to keep their work."
        )


def moved_on(plan: GitPlan, *, has_edits: bool) -> str:
    """For a revert that leaves the repository alone."""
    text = "The repository stays as it is, since HEAD has moved on."
    if commits := plan.staying | plan.leaving:
        text += f" These commits stay: {_commits(commits)}."
    if commits and has_edits:
        text += " As after `git revert --no-commit`, their reverse is yours to commit."
    return text


def holds_dropped_commits(plan: GitPlan) -> bool:
    checked_out = plan.target.head if plan.target.head.startswith(BRANCHES) else HEAD
    return bool(plan.staying) and (checked_out in plan.stays or PROGRESS in plan.stays or HEAD in plan.stays)


def note(plan: GitPlan, *, is_applied: bool = True) -> str | None:
    """For the model, which will meet commits and branches that it has no memory of making."""
    state = plan.target if is_applied else plan.now
    commits = plan.staying if is_applied else plan.staying | plan.leaving
    parts = [named(part) for part in plan.stays if is_ref(part) and part in state.refs]
    parts += [] if is_applied else _moving(plan)
    if not (commits or parts):
        return None
    text = "[The user took back part of this conversation, but not all that it did in git."
    if parts:
        text += f" These differ from what is shown above: {wording.listed([*dict.fromkeys(parts)], _MOST)}."
    if commits:
        text += f" These commits remain: {_commits(commits)}."
    if is_applied and holds_dropped_commits(plan):
        text += " Their changes to the files were taken back, so `git status` shows the reverse as uncommitted."
    return f"{text} HEAD is at {_short(state.head)}.]"


def note_of_moves(plan: GitPlan) -> str:
    """For a model that still sees the steps whose work was taken back."""
    names = wording.listed(_moving(plan), _MOST)
    return f"[The user put these parts of the git repository back to an earlier state: {names}.]"


def _moving(plan: GitPlan) -> list[str]:
    now, target = plan.now, plan.target
    changed = {STASH: now.stash != target.stash, INDEX: now.staged != target.staged, PROGRESS: plan.moves.progress}
    return [named(part) for part in (*(move.name for move in plan.moves.refs), *filter(changed.get, changed))]


def named(part: str) -> str:
    name = {STASH: "the stash", INDEX: "the index", PROGRESS: "the merge or rebase"}.get(part)
    return name or readable(part.replace(TAGS, "tag ", 1) if part.startswith(TAGS) else part.removeprefix(BRANCHES))


def shortened(text: str) -> str:
    return re.sub(r"\b([0-9a-f]{8})[0-9a-f]{32,}", r"\1", text)


def _line(tone: Tone, verb: str, text: str) -> Line:
    return tone, f"  {verb:<8}{text.replace(chr(10), '␊')}"


def _commit_lines(tone: Tone, verb: str, commits: Mapping[str, str]) -> Iterator[Line]:
    for commit, subject in list(commits.items())[-_MOST:]:
        yield _line(tone, verb, f"commit {commit[:8]}  {wording.one_line(readable(subject))}")
    if len(commits) > _MOST:
        yield "quiet", f"  and {len(commits) - _MOST} older commits"


def _commits(commits: Mapping[str, str]) -> str:
    return wording.listed(
        [f'{name[:8]} "{wording.one_line(readable(subject), 50)}"' for name, subject in commits.items()]
    )


def _stashed(entry: str) -> str:
    return f"stash  {wording.one_line(readable(entry.split(' ', 3)[3]))}"


def _short(value: str) -> str:
    return readable(shortened(value).removeprefix(BRANCHES))


def readable(name: str) -> str:
    return display(os.fsencode(name))
