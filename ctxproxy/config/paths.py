"""Reading the settings that name files, so that no pattern is accepted that could never match what was meant."""

import os
import re
from contextlib import suppress
from pathlib import Path

from ctxproxy.config.values import Refused, strings

_BRACES = re.compile(r"\{[^{}]*,[^{}]*\}")
# Before any other character, a backslash is an escape of .gitignore's.
_WINDOWS_SEPARATOR = re.compile(r"(?<=[^\\/])\\(?=[\w*]|$)|(?<=[\w.])\\(?=\.)")


def patterns(value: object) -> tuple[str, ...]:
    """In the syntax of .gitignore."""
    if found := _BRACES.search("\n".join(map(str, value)) if isinstance(value, list) else str(value)):
        raise Refused(f"has {found[0]}, but braces are not expanded. Give each pattern by itself")
    return tuple(map(_pattern, strings(value)))


def globs(value: object) -> tuple[str, ...]:
    """From the top of the workspace, in the form that `Path.glob` takes."""
    cleaned = (Path(pattern.lstrip("/")) for pattern in patterns(value))
    # `**` finds only folders at the end of a glob, and is an error inside a name.
    return tuple(re.sub(r"(?<=[^/])\*\*+|\*\*+(?!/)", "*", str(path)) if path.parts else "*" for path in cleaned)


def _pattern(written: str) -> str:
    if re.search(r"[\x00-\x1f]", written):
        raise Refused(f"has {written!r}, in which a backslash made a control character. Put / between folders")
    pattern = _WINDOWS_SEPARATOR.sub("/", written)
    path = pattern.removeprefix("!")
    if re.match(r"(~|\$HOME|\$\{HOME\}|\$PWD|[A-Za-z]:)/", path) or ".." in path.split("/"):
        raise Refused(f"has {written}, but patterns start at the workspace. Write it from there, such as /private/")
    if place := _project_named_in(path):
        raise Refused(
            f"has {written}, but patterns start at the workspace and not at the root of the disk. Write"
            f" /{os.path.relpath(path, place)} for that path in {place}, or leave out the first slash"
        )
    return pattern


def _project_named_in(pattern: str) -> Path | None:
    """A leading slash only anchors a pattern, unless what follows is plainly the way to a project on this machine."""
    if not pattern.startswith("/"):
        return None
    known = {Path(os.path.expanduser("~"))}
    with suppress(OSError):
        known |= {Path.cwd(), *(folder for folder in Path.cwd().parents if len(folder.parts) > 2)}
    above = list(Path(pattern).parents)[:-1]
    return next(
        (each for each in above if os.path.exists(each / ".git") or Path(os.path.realpath(each)) in known), None
    )
