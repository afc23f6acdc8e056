"""What is not ours to take: pushed commits, other people's commits, other worktrees' branches, and only copies."""

import os
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from ctxproxy.workspace.disk import read_or_empty
from ctxproxy.workspace.repository.commands import Git
from ctxproxy.workspace.repository.plan_model import Reason, Surroundings, Transition
from ctxproxy.workspace.repository.records import read_pushes
from ctxproxy.workspace.repository.state import BRANCHES, HEAD, TAGS, GitChange, GitState, is_branch
from ctxproxy.workspace.storage.manifest import digest_of

_MOST_FILES_COMPARED = 200


class Protection:
    def __init__(self, git: Git, transitions: Sequence[Transition], surroundings: Surroundings) -> None:
        self._git, self._transitions, self._surroundings = git, transitions, surroundings
        self._own = {commit for each in transitions for commit in each.commits}
        self._foreign: set[str] = set()
        if picked := {commit for each in transitions for commit in each.after.foreign}:
            holders = self._heads_elsewhere() if surroundings.is_undo else []
            self._foreign = picked.intersection(git.walk(picked, holders))
            self._own -= self._foreign

    @cached_property
    def elsewhere(self) -> set[str]:
        """The branches that another worktree has checked out, or is rebasing or bisecting."""
        git, found = self._git, set()
        for folder in (git.shared_dir, *git.shared_dir.glob("worktrees/*/")):
            if not folder.samefile(git.own_dir):
                other = git.using(GIT_DIR=str(folder))
                if other.attempt("rev-parse", "--is-bare-repository").stdout != b"true\n":
                    found.add(other.attempt("symbolic-ref", "-q", HEAD).stdout)
                found |= {
                    read_or_empty(bytes(folder / kind / "head-name")) for kind in ("rebase-merge", "rebase-apply")
                }
                found.add(BRANCHES.encode() + read_or_empty(bytes(folder / "BISECT_START")))
        return {os.fsdecode(name).removesuffix("\n") for name in found}

    def limit(self, change: GitChange, transition: Transition) -> tuple[str, Reason] | None:
        """How far back this move of a ref may go, if not all the way."""
        name, _, before, after = change
        if not after or is_branch(after):
            return None
        if name in self._surroundings.published:
            return after, "pushed"
        is_going_home = name == HEAD and is_branch(before)
        pushed = set() if name.startswith(TAGS) or is_going_home else self._pushed(name, transition)
        foreign = self._foreign | (transition.after.made.keys() - self._own)
        if not pushed and not foreign:
            return None
        if before is None and after in self._pushed_as(name):
            return after, "pushed"
        base = [before] if before and not is_going_home else transition.before.state.tips
        blocking = (pushed | foreign).intersection(self._git.walk([after], base))
        if not blocking:
            return None
        reason: Reason = "foreign" if blocking & foreign else "pushed"
        if name.startswith(TAGS):
            return after, reason
        # The oldest commit of the branch's own line that still holds them all.
        for commit, parent in (
            line.partition(" ")[::2] for line in self._git.walk([after], base, "--first-parent", "--parents")
        ):
            if commit in blocking or not parent or self._git.walk(blocking, parent.split()[:1], "--max-count=1"):
                return commit, reason
        return after, reason

    def protect_orphans(self, now: GitState, target: GitState) -> bool:
        """Finds the commits that nothing would hold and that the dropped steps did not make. True if any is new."""
        orphans = set(self._git.walk(now.tips - target.tips, target.tips, "--not", "--remotes")) - self._own
        # The files of a branch that the person has switched away from are only in its commits.
        switches = (change for each in self._transitions for change in each.changes if change not in each.ours)
        for left in {change.before or "" for change in switches if change.part == HEAD} - {now.head}:
            dropped = self._git.walk(filter(None, [now.branches.get(left)]), target.tips, "--topo-order")
            if dropped and self._holds_others_work(dropped[-1], dropped[0]):
                orphans.update(dropped)
        is_new = not orphans <= self._foreign
        self._foreign |= orphans
        return is_new

    def below_own(self, commit: str) -> str:
        """The newest commit on its line that the dropped steps did not make."""
        line = self._git.walk([commit], (), "--first-parent", f"--max-count={len(self._own) + 1}")
        return next((each for each in line if each not in self._own), commit)

    def holds_uncaptured(self, commit: str, *, is_stash: bool = False) -> bool:
        """Whether it may be the only copy of work on a file that the restore cannot bring back."""
        # A stash's own commit has the files, its second parent the index, and its third the untracked files.
        commits = (
            self._git.walk([commit], [f"{commit}^"])
            if is_stash
            else self._own.intersection(self._git.walk([commit], self._transitions[0].before.state.tips))
        )
        if not commits:
            return False
        listing = ("diff-tree", "--stdin", "-r", "-m", "-z", "--root", "--name-only", "--no-commit-id")
        return not all(map(self._surroundings.is_captured, set(self._git.lines(*listing, stdin=commits))))

    def _holds_others_work(self, oldest: str, newest: str) -> bool:
        """As where the agent committed the person's uncommitted work along with its own."""
        parents = self._git.walk([oldest], (), "--parents", "--max-count=1")[0].split()[1:]
        fields = self._git.lines("diff-tree", "-r", "-z", parents[0], newest) if parents else []
        if not parents or len(fields) > 2 * _MOST_FILES_COMPARED:
            return True
        for described, path in zip(fields[::2], fields[1::2], strict=True):
            blobs = (self._git.attempt("cat-file", "blob", name) for name in described.split()[2:4])
            if not self._surroundings.is_own_work(
                path, *("" if each.status else digest_of(each.stdout) for each in blobs)
            ):
                return True
        return False

    def _heads_elsewhere(self) -> list[str]:
        pairs, own = pairwise(self._git.lines("worktree", "list", "--porcelain")), f"worktree {self._git.top}"
        return [line.split()[1] for folder, line in pairs if folder != own and line.startswith("HEAD ")]

    def _pushed(self, name: str, transition: Transition) -> set[str]:
        return self._pushed_as(name) | (self._on_a_remote & transition.after.made.keys())

    def _pushed_as(self, branch: str) -> set[str]:
        """The commits that have been pushed to a remote branch of the same name since the point."""
        short = branch.removeprefix(BRANCHES)
        return {commit for commit, name in self._pushes if name.rpartition("@{")[0].partition("/")[2] == short}

    @cached_property
    def _pushes(self) -> list[tuple[str, str]]:
        pushes = {*read_pushes(self._git), *(push for each in self._transitions for push in each.after.pushes)}
        return [push.partition(" ")[::2] for push in pushes - set(self._transitions[0].before.pushes)]

    @cached_property
    def _on_a_remote(self) -> set[str]:
        """Of the commits made since the point. A push counts even if its remote branch has been deleted since."""
        made = {commit for each in self._transitions for commit in each.after.made}
        published = [*self._surroundings.published, *(commit for commit, _ in self._pushes)]
        return made - set(self._git.walk(made, published, "--not", "--remotes"))
