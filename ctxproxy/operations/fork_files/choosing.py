"""Which of the original's files a fork gets besides those of its snapshot, by the settings."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from ctxproxy.errors import CtxproxyError
from ctxproxy.workspace import Entry, FileStore
from ctxproxy.workspace.model import parents, split
from ctxproxy.workspace.snapshots import setting_patterns


class Selection:
    """The paths that a setting's patterns match in one workspace."""

    def __init__(self, patterns: Sequence[str], root: Path) -> None:
        self._patterns, self._start = setting_patterns.compiled(patterns, root), bytes(root) + b"/"

    def has(self, path: bytes, is_dir: bool) -> bool:
        """Itself, or a folder above it."""
        return self._matches(path, is_dir) or any(self._matches(folder, True) for folder in parents(path))

    def __call__(self, whole_path: str, is_dir: bool) -> bool:
        return bool(self._patterns) and self._matches(os.fsencode(whole_path).removeprefix(self._start), is_dir)

    def _matches(self, path: bytes, is_dir: bool) -> bool:
        return bool(self._patterns and self._patterns.match(path, split(path)[1], is_dir))


def outside_git(store: FileStore, tree: str | None) -> dict[bytes, Entry]:
    """What a snapshot skipped, and the ignored files that it captured."""
    entries = store.walk(tree) if tree else ()
    return {
        path: entry for path, entry in entries if entry.kind == "skipped" or (entry.ignored and entry.kind != "dir")
    }


def named_by_fork_copy(globs: Sequence[str], workspace: Path) -> Iterator[bytes]:
    """The empty path stands for everything."""
    for written in globs:
        whole = Path(os.path.normpath(workspace / os.path.expanduser(written)))
        top = next((each for each in (whole, *whole.parents) if os.path.realpath(each) == str(workspace)), None)
        # A leading slash may also just mean the top of the workspace, as it does in .gitignore.
        pattern = str(whole.relative_to(top)) if top else str(whole).lstrip("/") or "*"
        found = [workspace] if pattern in (".", "*") else list(workspace.glob(pattern))
        if not top and (not written.startswith("/") or (whole.exists() and not found)):
            raise CtxproxyError(
                f"The setting fork_copy names {written}, which is outside the workspace. Use a path inside it."
            )
        yield from (b"/".join(map(os.fsencode, each.relative_to(workspace).parts)) for each in found)
