"""Reading the settings that name files. What depends on the workspace, such as a whole path, is left to their users."""

import re
from pathlib import Path

from ctxproxy.config.values import Refused, strings

# Before any other character, a backslash is an escape of .gitignore's.
_WINDOWS_SEPARATOR = re.compile(r"(?<=[^\\/])\\(?=[\w*]|$)|(?<=[\w.])\\(?=\.)")


def patterns(value: object) -> tuple[str, ...]:
    """In the syntax of .gitignore."""
    return tuple(map(_pattern, strings(value)))


def globs(value: object) -> tuple[str, ...]:
    """In the form that `Path.glob` takes."""
    return tuple(map(_glob, patterns(value)))


def _pattern(written: str) -> str:
    if re.search(r"[\x00-\x1f]", written):
        raise Refused(f"has {written!r}, in which a backslash made a control character. Put / between folders")
    pattern = re.sub(r"^(!?)(\$HOME|\$\{HOME\})/", r"\1~/", _WINDOWS_SEPARATOR.sub("/", written))
    if re.match(r"!?(\$[A-Z_]+|\$\{\w+\}|[A-Za-z]:)/", pattern):
        raise Refused(f"has {written}, but patterns start at the workspace. Write it from there, such as /private/")
    return pattern


def _glob(pattern: str) -> str:
    if pattern.startswith("!") or re.search(r"\{.*,.*\}", pattern):
        raise Refused(f"has {pattern}, but takes neither ! nor braces. Name each by itself, or use fork_skip")
    path = Path(pattern)
    # `**` finds only folders at the end of a glob, and is an error inside a name.
    return re.sub(r"(?<=[^/])\*\*+|\*\*+(?!/)", "*", str(path)) if path.name else "*"
