"""What is asked of a restore, and what its plan holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ctxproxy.workspace import names
from ctxproxy.workspace.model import Change, is_within, split
from ctxproxy.workspace.restoring.merge import Sides


@dataclass(frozen=True)
class Conflict:
    """`reason` is same-lines, binary, no-git, mode, deleted, created, changed, not-a-folder or not-empty."""

    path: bytes
    reason: str
    detail: str


@dataclass(frozen=True)
class Left:
    """A path that the restore would change, but cannot or must not.

    `reason` is why it was skipped, and plain `ignored` where that is routine. Otherwise it is in-the-way (a folder that
    holds something that stays), changed-since (an ignored file in conflict), in-use, database (its files would not fit
    together) or only-copy.
    """

    path: bytes
    reason: str
    gone: bool = False
    """It was deleted or moved away, and no snapshot holds it."""
    source: bytes = b""
    """For an only copy, where it seems to have been."""

    @property
    def routine(self) -> bool:
        """Whether a tool makes it again: dependencies, build products and caches."""
        name = split(self.path)[1]
        return self.reason == "ignored" and (names.is_generated(name, True) or names.is_generated(name, False))


@dataclass(frozen=True)
class Choices:
    """What the person asked of a restore. Each path is a file or a folder."""

    only: Sequence[bytes] = ()
    keep: Sequence[bytes] = ()
    markers: bool = False
    """Text in conflict gets conflict markers. Any other conflict stays in the plan, whose edits leave that path."""
    sides: Sides = field(default_factory=Sides)

    def covers(self, path: bytes) -> bool:
        return (not self.only or is_within(path, self.only)) and not is_within(path, self.keep)


@dataclass
class RestorePlan:
    edits: list[Change] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)
    merged: list[bytes] = field(default_factory=list)
    left: list[Left] = field(default_factory=list)
    marked: list[bytes] = field(default_factory=list)
    """Merged with conflict markers."""
    unlinked: list[bytes] = field(default_factory=list)
    """Replaced although they have hard links, whose content stays as it is."""
