"""What a plan for the repository is made from, and what it holds."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Literal

from ctxproxy.workspace.repository.moves import GitMoves
from ctxproxy.workspace.repository.records import Record
from ctxproxy.workspace.repository.state import GitChange, GitState

Reason = Literal["pushed", "foreign", "worktree", "checked-out", "no-branch", "uncaptured", "pruned", "unfinished"]
"""Why something that the dropped steps moved stays.

`foreign`: someone else has moved it since, or it holds their commits. `worktree`: another worktree has the branch
checked out. `checked-out`: HEAD stays on it. `no-branch`: the branch that HEAD was on is gone. `uncaptured`: it holds
work on files that no snapshot covers. `pruned`: its old objects are gone. `unfinished`: someone else is in the middle
of a merge or the like.
"""


@dataclass
class Transition:
    """From one record to the next."""

    before: Record
    after: Record
    changes: list[GitChange]
    ours: set[GitChange]
    """Those that are to be taken back."""
    commits: set[str]
    """Those of `after.made` that the dropped steps made."""


@dataclass(frozen=True)
class Surroundings:
    """What the repository itself cannot tell."""

    is_captured: Callable[[str], bool] = lambda path: True
    """Whether snapshots cover a path, given from the repository's top."""
    is_own_work: Callable[[str, str, str], bool] = lambda path, before, after: False
    """Whether the dropped steps alone took a file from one content to another. Each is a digest, or empty for none."""
    published: Collection[str] = ()
    """Tags and commits that were pushed and left no remote-tracking ref."""
    is_undo: bool = False
    """Then the person's commits that a pick brought may go too, if the fork still has them."""


@dataclass
class GitPlan:
    now: GitState
    target: GitState
    moves: GitMoves
    stays: dict[str, Reason] = field(default_factory=dict)
    """By part."""
    leaving: dict[str, str] = field(default_factory=dict)
    """The commits that no branch will hold any more, with their subjects, oldest first."""
    arriving: dict[str, str] = field(default_factory=dict)
    staying: dict[str, str] = field(default_factory=dict)
    """The dropped steps' commits that a branch or HEAD still holds."""
