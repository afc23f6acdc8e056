"""What an operation does to the repository. It is written in the restore's journal."""

import json
from dataclasses import asdict, dataclass, field
from typing import NamedTuple, Self

from ctxproxy.workspace.repository.state import blobs_in, is_branch, stash_commit


class Move(NamedTuple):
    name: str
    before: str | None
    after: str | None

    def reversed(self) -> "Move":
        return Move(self.name, self.after, self.before)


@dataclass
class GitMoves:
    top: str
    refs: list[Move] = field(default_factory=list)
    """Of branches, tags and HEAD."""
    commits: tuple[str | None, str | None] = (None, None)
    """HEAD's, before and after."""
    stash: tuple[list[str], list[str]] = field(default_factory=lambda: ([], []))
    """Its entries, before and after."""
    index: list[Move] = field(default_factory=list)
    """By path, with entries as in `GitState.staged`."""
    flags: dict[str, str] = field(default_factory=dict)
    """For those paths that have one, the `update-index` option that sets it, such as `--skip-worktree`."""
    progress: list[Move] = field(default_factory=list)
    upstreams: dict[str, list[str]] = field(default_factory=dict)
    """Of the branches that come or go."""
    packs: list[str] = field(default_factory=list, repr=False)
    """Stored packs, for any objects that git has pruned."""
    foreign: list[str] = field(default_factory=list)
    """Commits that it brings from a fork, and that the fork's agent did not make."""
    reason: str = field(default="restore", compare=False)
    """For the reflog."""

    def __bool__(self) -> bool:
        return bool(self.refs or self.index or self.progress or self.stash[0] != self.stash[1])

    def roots(self) -> set[str]:
        """The objects that must exist afterwards."""
        refs = [move.after for move in self.refs if move.after and not is_branch(move.after)]
        blobs = [blob for move in self.index for blob in blobs_in(move.after or "")]
        return {*refs, *blobs, *map(stash_commit, set(self.stash[1]) - set(self.stash[0]))}

    def reversed(self) -> "GitMoves":
        refs, index, progress = ([move.reversed() for move in each] for each in (self.refs, self.index, self.progress))
        return GitMoves(
            self.top,
            refs,
            self.commits[::-1],
            self.stash[::-1],
            index,
            self.flags,
            progress,
            self.upstreams,
            self.packs,
        )

    def encode(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def decode(cls, text: str) -> Self:
        values = json.loads(text)
        moves = {name: [Move(*each) for each in values[name]] for name in ("refs", "index", "progress")}
        return cls(**values | moves | {name: tuple(values[name]) for name in ("commits", "stash")})
