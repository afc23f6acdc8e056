"""The state that the repository has once some changes are taken back. Planning writes nothing in it."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from ctxproxy.workspace.repository import index, packs
from ctxproxy.workspace.repository.commands import Git
from ctxproxy.workspace.repository.moves import GitMoves, Move
from ctxproxy.workspace.repository.plan_model import GitPlan, Reason, Surroundings, Transition
from ctxproxy.workspace.repository.protection import Protection
from ctxproxy.workspace.repository.records import Record
from ctxproxy.workspace.repository.state import (
    ABSENT,
    BRANCHES,
    HEAD,
    INDEX,
    PROGRESS,
    STASH,
    TAGS,
    GitChange,
    GitState,
    blobs_in,
    is_branch,
    is_ref,
    is_unmerged,
    progress_value,
    stash_commit,
)
from ctxproxy.workspace.storage.store import FileStore

_Run = list[tuple[GitChange, Transition]]


def plan_take_back(
    store: FileStore, now: Record, transitions: Sequence[Transition], surroundings: Surroundings
) -> GitPlan:
    """`transitions` are oldest first."""
    records = [now, *(record for each in transitions for record in (each.before, each.after))]
    stored = list(dict.fromkeys(digest for record in records for digest in record.lost + record.spare))
    with _with_objects(Git(now.state.top), store, stored, transitions) as (git, is_whole):
        planner = _Planner(git, now.state, transitions, Protection(git, transitions, surroundings), is_whole)
        target = planner.target()
        plan = plan_move(git, now.state, target)
        plan.moves.packs, plan.stays = stored, planner.stays
        made = {
            name: each.after.made[name]
            for each in transitions
            for name in reversed(each.after.made)
            if name in each.commits
        }
        unheld = set(git.walk(made, _branch_tips(target)))
        plan.staying = {name: made[name] for name in git.walk(made, (), "--no-walk")[::-1] if name not in unheld}
        return plan


def plan_move(git: Git, now: GitState, target: GitState) -> GitPlan:
    moves = GitMoves(now.top, commits=(now.commit, target.commit), stash=(now.stash, target.stash))
    present, wanted = ({HEAD: state.head, **state.refs} for state in (now, target))
    moves.refs = [Move(name, present.get(name), wanted.get(name)) for name in sorted(present | wanted)]
    moves.refs = [move for move in moves.refs if move.before != move.after]
    for name, before, after in moves.refs:
        if not (before and after) and (upstream := (target if after else now).upstreams.get(name)):
            moves.upstreams[name] = upstream
    if (now.commit, now.staged) != (target.commit, target.staged):
        committed = index.entries_of(git, target.commit)
        # What was staged then may be in a commit that stays.
        staged = {path: entries for path, entries in target.staged.items() if entries != committed.get(path, ABSENT)}
        target = replace(target, staged=staged)
        moves.index, moves.flags = index.plan_index(git, now.staged, committed | staged)
    names = sorted({name for name, _ in now.progress.items() ^ target.progress.items()})
    moves.progress = [Move(name, now.progress.get(name), target.progress.get(name)) for name in names]
    old, new = _branch_tips(now), _branch_tips(target)
    return GitPlan(now, target, moves, leaving=_subjects(git, old - new, new), arriving=_subjects(git, new - old, old))


class _Planner:
    def __init__(
        self, git: Git, now: GitState, transitions: Sequence[Transition], protection: Protection, is_whole: bool
    ) -> None:
        self._git, self._now, self._protection, self._is_whole = git, now, protection, is_whole
        self._transitions, self._runs = transitions, _runs(transitions)
        self.stays: dict[str, Reason] = {}

    def target(self) -> GitState:
        now = self._now
        progress, _ = self._go_back(PROGRESS, "", progress_value(now))
        if now.unfinished and any(change not in each.ours for change, each in self._runs.get((PROGRESS, ""), [])[-1:]):
            # Someone else is in the middle of it, and moving anything from under it would ruin it.
            self.stays = {PROGRESS: "unfinished"}
            return now
        target = self._with_refs()
        while self._protection.protect_orphans(now, target):
            target = self._with_refs()
        target = replace(target, stash=self._stash(), staged=self._staged(), progress=json.loads(progress or "{}"))
        # A merge or rebase can be taken up again only from the commit at which it stood.
        stood_at = {
            each.before.state.commit for each in self._transitions if each.before.state.progress == target.progress
        }
        if target.progress != now.progress and target.commit not in stood_at:
            staged = {path: each for path, each in target.staged.items() if not is_unmerged(each)}
            target = replace(target, staged=staged, progress={})
        return target

    def _with_refs(self) -> GitState:
        now, self.stays = self._now, {}
        refs, upstreams = now.refs, dict(now.upstreams)
        for name in [part for part, _ in self._runs if is_ref(part)]:
            value, source = self._go_back(name, "", refs.get(name))
            if source and name not in refs and name in source.upstreams:
                upstreams[name] = source.upstreams[name]
            refs[name] = value or ""
        head, source = self._go_back(HEAD, "", now.head)
        if source and head != now.head and is_branch(head):
            if head in self._protection.elsewhere:
                head, self.stays[HEAD] = now.head, "worktree"
            elif not refs.get(head or "") and head in source.branches:
                head, self.stays[HEAD] = now.head, "no-branch"
        assert head
        if head in now.branches and not refs[head] and not self._was_unborn(head):
            # It goes back to where it began, as HEAD must have a commit to stand on.
            refs[head], self.stays[head] = self._protection.below_own(now.branches[head]), "checked-out"
        for name, value in now.refs.items():
            if not refs[name] and name != now.head and self._protection.holds_uncaptured(value):
                refs[name], self.stays[name] = value, "uncaptured"
        for name in [name for name, value in refs.items() if value and name not in now.refs]:
            # git cannot have both `topic` and `topic/one`.
            if any(
                refs[other] and (f"{name}/".startswith(f"{other}/") or other.startswith(f"{name}/"))
                for other in now.refs
            ):
                refs[name], self.stays[name] = "", "foreign"
                head = now.head if head == name else head
        branches, tags = ({n: v for n, v in refs.items() if v and n.startswith(kind)} for kind in (BRANCHES, TAGS))
        return replace(now, head=head, branches=branches, tags=tags, upstreams=upstreams)

    def _was_unborn(self, branch: str) -> bool:
        states = (each.before.state for each in self._transitions)
        return any(not state.top or (state.head == branch and not state.commit) for state in states)

    def _stash(self) -> list[str]:
        entries = list(self._now.stash)
        for entry in [item for part, item in self._runs if part == STASH][::-1]:
            value, source = self._go_back(STASH, entry, entry if entry in entries else None)
            if source and value and entry not in entries:
                below = [each for each in source.stash[: source.stash.index(entry)] if each in entries]
                entries.insert(entries.index(below[-1]) + 1 if below else 0, entry)
            elif not value and entry in entries:
                if self._protection.holds_uncaptured(stash_commit(entry), is_stash=True):
                    self.stays[STASH] = "uncaptured"
                else:
                    entries.remove(entry)
        return entries

    def _staged(self) -> dict[str, str]:
        staged = dict(self._now.staged)
        for path in [item for part, item in self._runs if part == INDEX]:
            staged[path] = self._go_back(INDEX, path, staged.get(path))[0] or ""
        return {path: entries for path, entries in staged.items() if entries}

    def _go_back(self, part: str, item: str, present: str | None) -> tuple[str | None, GitState | None]:
        """The value before our latest changes, as far back as they may go, and the state that had it."""
        run, value, source = self._runs.get((part, item), []), present, None
        reason: Reason | None = None
        for at, (change, transition) in reversed(list(enumerate(run))):
            if change not in transition.ours or change.after != value:
                ours = [each for each, within in run[: at + 1] if each in within.ours]
                reason = "foreign" if ours and ours[0].before != value else None
                break
            if part not in (STASH, INDEX, PROGRESS) and (limit := self._protection.limit(change, transition)):
                value, reason = limit
                break
            value, source = change.before, transition.before.state
        if value != present and part in self._protection.elsewhere:
            value, source, reason = present, None, "worktree"
        elif value != present and value and not self._exists(part, value):
            value, source, reason = present, None, "pruned"
        if reason:
            self.stays[part] = reason
        return value, source

    def _exists(self, part: str, value: str) -> bool:
        return self._is_whole or packs.is_whole(self._git, _roots_of(part, value))


def _runs(transitions: Sequence[Transition]) -> dict[tuple[str, str], _Run]:
    """The changes of each value, oldest first, without those of others that cancel out, as a switch away and back."""
    runs: dict[tuple[str, str], _Run] = {}
    for transition in transitions:
        for change in transition.changes:
            run = runs.setdefault((change.part, change.item), [])
            if change not in transition.ours and run and run[-1][0] not in run[-1][1].ours:
                change = change._replace(before=run.pop()[0].before)
            if change.before != change.after:
                run.append((change, transition))
    return runs


@contextmanager
def _with_objects(
    git: Git, store: FileStore, stored: Sequence[str], transitions: Sequence[Transition]
) -> Iterator[tuple[Git, bool]]:
    """The repository with the stored packs if it lacks any earlier value, and whether it then has them all."""
    earlier = [change for each in transitions for change in each.ours if change.before]
    roots = {root for change in earlier for root in _roots_of(change.part, change.before or "")}
    if packs.is_whole(git, roots):
        yield git, True
    else:
        with packs.with_packs(git, store, stored) as richer:
            yield richer, packs.is_whole(richer, roots)


def _roots_of(part: str, value: str) -> list[str]:
    if part == PROGRESS or is_branch(value):
        return []
    return blobs_in(value) if part == INDEX else [stash_commit(value) if part == STASH else value]


def _branch_tips(state: GitState) -> set[str]:
    return {*state.branches.values(), *filter(None, [state.commit])}


def _subjects(git: Git, tips: set[str], but: set[str]) -> dict[str, str]:
    lines = git.walk(tips, but, "--no-commit-header", "--encoding=UTF-8", "--format=%H %s", "--topo-order")
    return dict(line.partition(" ")[::2] for line in reversed(lines))
