"""The paths after `--`, read as git reads them: files, folders, globs, `:/` for the top and `:!` to leave out."""

import glob
import os
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from ctxproxy.errors import CtxproxyError, UsageError
from ctxproxy.history.model import Session
from ctxproxy.workspace import display, is_within

AnyPath = str | os.PathLike[str]
_MAGIC = re.compile(r":(?:\(((?:top|exclude|,)+)\)|([/!^]+):?)")
_WILDCARD = re.compile(r"[*?[]")


class Pathspec:
    """With no paths it covers everything."""

    def __init__(self, session: Session, typed: Sequence[AnyPath], cwd: Path | None = None) -> None:
        if not is_list(typed):
            raise UsageError("paths must be a list.")
        self._wanted: list[tuple[bytes, str | None]] = []
        self._excluded: list[tuple[bytes, str | None]] = []
        top = Path(session.workspace)
        for word in (os.fspath(each) for each in typed):
            found = _MAGIC.match(word)
            magic, word = (found[1] or found[2], word[found.end() :] or ".") if found else ("", word)
            start = top if "/" in magic or "top" in magic else cwd or top
            path = path_in_workspace(session, word, start)
            pattern = _pattern(path, path_in_workspace(session, ".", start)) if _WILDCARD.search(word) else None
            side = self._excluded if re.search("[!^]|exclude", magic) else self._wanted
            side.append((os.fsencode(path), pattern))

    def covers(self, path: bytes | str) -> bool:
        """A string is a path as `display` gives it."""
        return (not self._wanted or _matches(path, self._wanted)) and not _matches(path, self._excluded)

    def among(self, paths: Iterable[bytes]) -> list[bytes]:
        """Files and folders that stand for what it covers of `paths`. Empty if that is nothing."""
        if not self._excluded and not any(pattern for _, pattern in self._wanted):
            return [path for path, _ in self._wanted] or [b"."]
        return sorted(set(filter(self.covers, paths)))


def _pattern(path: str, start: str) -> str:
    """The current folder's own name is no pattern, even if it is `[id]`."""
    fixed = os.path.commonpath([path, start])
    return display(os.fsencode(glob.escape(fixed) + path[len(fixed) :]))


def _matches(path: bytes | str, specs: Sequence[tuple[bytes, str | None]]) -> bool:
    text = path if isinstance(path, str) else display(path)
    return any(
        is_within(text.encode(), [display(place).encode()]) or (pattern and fnmatchcase(text, pattern))
        for place, pattern in specs
    )


def is_list(paths: object) -> bool:
    return not isinstance(paths, str | bytes | os.PathLike)


def path_in_workspace(session: Session, path: AnyPath, cwd: Path) -> str:
    """A relative path starts at `cwd` if that is in the workspace, and else at its top. It may name a link."""
    if not os.fspath(path):
        raise CtxproxyError("A path is empty. Name a file or a folder, or `.` for this one.")
    start = cwd if cwd.is_relative_to(session.workspace) else Path(session.workspace)
    whole = Path(os.path.normpath(start / path))
    whole = Path(os.path.realpath(whole.parent), whole.name)
    if not whole.is_relative_to(session.workspace):
        raise CtxproxyError(f"{os.fspath(path)} is outside the workspace, {session.workspace}. Name a path inside it.")
    return str(whole.relative_to(session.workspace))
