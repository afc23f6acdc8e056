"""The types of this package. Paths inside a workspace are relative bytes; the workspace itself is b""."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeGuard

from ctxproxy.errors import CtxproxyError

Kind = Literal["file", "link", "dir", "skipped"]

# Files that a restore keeps in the workspace while it runs. No snapshot sees them.
SCRATCH_PREFIX = b".ctxproxy-restore-"


class NotSnapshotted(CtxproxyError):
    """The folder is one whose files are not recorded."""


class MissingData(CtxproxyError):
    """The store does not hold something that a snapshot names."""


class FolderChanged(CtxproxyError):
    """The disk no longer matches the plan."""

    paths: Sequence[bytes] = ()


@dataclass(frozen=True, slots=True)
class Entry:
    """What one path held. A link's content is its target. A folder has only a mode.

    A skipped entry has a `reason`: ignored, too-large, unreadable, special, worktree, repository or too-deep.
    """

    kind: Kind
    mode: int = 0
    digest: str = ""
    size: int = 0
    reason: str = ""
    # Only for what is skipped: with no digest, this is what shows that it changed.
    mtime_ns: int = 0
    # Captured although an ignore rule matches it, so it never leaves the machine. A new rule is no change to a file.
    ignored: bool = field(default=False, compare=False)
    # Why an ignored path is not captured: excluded, generated, too-large, over-budget, growing, crowded, server-data,
    # busy, or one of the reasons above.
    detail: str = field(default="", compare=False)
    # For a database with sidecar files, what all of them held at that time. See `sqlite_files.seal_of`.
    seal: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True)
class Change:
    path: bytes
    before: Entry | None
    after: Entry | None
    # In a plan: the path from which something uncaptured is moved back here.
    source: bytes = b""


@dataclass(frozen=True)
class Limits:
    max_file_bytes: int = 20_000_000
    max_files: int = 200_000
    max_total_bytes: int = 2_000_000_000
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    max_ignored_file_bytes: int = 5_000_000
    max_ignored_bytes: int = 50_000_000

    @property
    def ignored_file_bytes(self) -> int:
        """The size of the largest ignored file that is captured. At 0 none is."""
        return min(self.max_file_bytes, self.max_ignored_file_bytes, self.max_ignored_bytes)


def has_content(entry: Entry | None) -> TypeGuard[Entry]:
    return entry is not None and entry.kind in ("file", "link")


def is_dir(entry: Entry | None) -> TypeGuard[Entry]:
    return entry is not None and entry.kind == "dir"


def is_skipped(entry: Entry | None) -> TypeGuard[Entry]:
    return entry is not None and entry.kind == "skipped"


def is_ignored(*entries: Entry | None) -> bool:
    """Whether any of them is ignored, be it captured or not."""
    return any(entry is not None and (entry.ignored or entry.reason == "ignored") for entry in entries)


def squash(changes: Iterable[Change]) -> list[Change]:
    """The net change of each path, sorted by path. `changes` are oldest first."""
    net: dict[bytes, Change] = {}
    for change in changes:
        net[change.path] = Change(change.path, net.get(change.path, change).before, change.after)
    return [change for _, change in sorted(net.items()) if change.before != change.after]


def join(folder: bytes, name: bytes) -> bytes:
    return folder + b"/" + name if folder else name


def split(path: bytes) -> tuple[bytes, bytes]:
    folder, _, name = path.rpartition(b"/")
    return folder, name


def parents(path: bytes) -> Iterator[bytes]:
    """Nearest first, without the workspace itself."""
    while path := split(path)[0]:
        yield path


def is_within(path: bytes, places: Iterable[bytes]) -> bool:
    """Whether it is one of these paths, or lies below one."""
    names = (place.rstrip(b"/") for place in places)
    return any(name in (b"", b".", path) or path.startswith(name + b"/") for name in names)


def display(path: bytes) -> str:
    """Text that can be printed and put in JSON, whatever bytes the name holds."""
    return path.decode("utf-8", "backslashreplace")
