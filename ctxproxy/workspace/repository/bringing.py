"""Carrying git state between a fork's worktree and the original's. They share their objects and refs."""

from collections.abc import Sequence
from dataclasses import replace

from ctxproxy.workspace.repository import packs
from ctxproxy.workspace.repository.commands import Git
from ctxproxy.workspace.repository.plan_model import GitPlan, Transition
from ctxproxy.workspace.repository.planning import plan_move
from ctxproxy.workspace.repository.state import HEAD, INDEX, GitChange, GitState, is_branch, is_ref


def with_commits(plan: GitPlan, fork: Sequence[Transition]) -> GitPlan:
    """Adds the commits that a fork made, if they go on from where the plan leaves HEAD."""
    start, end = fork[0].before.state, fork[-1].after.state
    target, git = plan.target, Git(plan.now.top)
    if not (start.commit and end.commit) or end.commit == start.commit or target.commit != start.commit:
        return plan
    if target.unfinished or end.unfinished or not packs.is_whole(git, [end.commit]):
        return plan
    if git.walk([start.commit], [end.commit], "--max-count=1"):
        return plan
    # What has been staged here since the fork stays staged.
    own = {path: entries for path, entries in target.staged.items() if entries != start.staged.get(path)}
    theirs = {
        path: entries
        for path, entries in end.staged.items()
        if entries != start.staged.get(path) or path in target.staged
    }
    if is_branch(target.head):
        target = replace(target, branches={**target.branches, target.head: end.commit}, staged=theirs | own)
    else:
        target = replace(target, head=end.commit, staged=theirs | own)
    brought = plan_move(git, plan.now, target)
    brought.moves.packs = plan.moves.packs
    by_agent = {commit for each in fork for commit in each.commits}
    brought.moves.foreign = sorted(set(git.walk([end.commit], [start.commit])) - by_agent)
    return replace(brought, stays=plan.stays, staying=plan.staying)


def as_if_here(transition: Transition, here: GitState) -> Transition:
    """Another worktree's commits and staging, as changes to what is checked out in this one."""
    before, after = transition.before.state, transition.after.state
    changes = [change for change in transition.changes if change.part == INDEX and change in transition.ours]
    ours = set(changes)
    if before.commit and before.commit != after.commit:
        changes.append(GitChange(here.head if is_branch(here.head) else HEAD, "", before.commit, after.commit))
        if any(change.part == HEAD or is_ref(change.part) for change in transition.ours):
            ours.add(changes[-1])
    moved = replace(transition.after, state=replace(after, top=here.top))
    return replace(transition, after=moved, changes=changes, ours=ours)
