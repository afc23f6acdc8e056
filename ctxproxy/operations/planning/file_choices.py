"""What the person says of single files, when an operation would change them or finds them in conflict."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ctxproxy.config import Settings
from ctxproxy.errors import UsageError
from ctxproxy.history.model import Session
from ctxproxy.lookup.pathspec import AnyPath, is_list, path_in_workspace
from ctxproxy.operations.planning.plans import ViewPlan
from ctxproxy.operations.request import Request, require
from ctxproxy.workspace import Change, Choices, Sides, is_within

EVERYTHING = (b".",)


@dataclass(frozen=True)
class FileChoices:
    """Each path is a file or a folder, from the workspace's top."""

    keep: Sequence[bytes] = ()
    """Left as they are now. This wins over `take`."""
    take: Sequence[bytes] = ()
    """Overwritten with the other side, whoever changed them."""
    markers: bool = False
    keep_git: bool | None = None

    def keeps_git(self, settings: Settings) -> bool:
        return settings.keep_git if self.keep_git is None else self.keep_git

    @classmethod
    def typed(
        cls, session: Session, cwd: Path, keep: Iterable[AnyPath] | None, take: Iterable[AnyPath] | None, markers: bool
    ) -> Self:
        kept, taken = ([os.fsencode(path_in_workspace(session, p, cwd)) for p in paths or ()] for paths in (keep, take))
        if both := set(kept) & set(taken):
            raise UsageError(f"{os.fsdecode(min(both))} is named by both --keep and --take. Choose one.")
        return cls(kept, taken, markers)

    def for_restore(self, sides: Sides, only: Sequence[bytes] = ()) -> Choices:
        return Choices(only, self.keep, self.markers, sides)

    def with_taken(self, changes: Sequence[Change], everything: Sequence[Change]) -> list[Change]:
        """`everything` is the whole difference from the other side to the folder now."""
        others = [each for each in changes if not is_within(each.path, self.take)]
        return others + [each for each in everything if is_within(each.path, self.take)]


@dataclass(frozen=True, kw_only=True)
class FileRequest(Request[ViewPlan]):
    """A request that may change files. Its paths are as the person typed them."""

    keep: Sequence[AnyPath] = ()
    take: Sequence[AnyPath] = ()
    markers: bool = False
    keep_git: bool | None = None
    """Write nothing in the repository. By default, as the setting says."""
    cwd: Path | None = None
    """Where relative paths start, if that is in the workspace. By default they start at its top."""

    locks_folder = True

    def __post_init__(self) -> None:
        require(is_list(self.keep) and is_list(self.take), "keep and take must be lists of paths.")

    def choices(self, session: Session) -> FileChoices:
        typed = FileChoices.typed(session, self.cwd or Path(session.workspace), self.keep, self.take, self.markers)
        return replace(typed, keep_git=self.keep_git)
