"""Numbers and lists as people read them."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
"""Controls, the marks that reorder or break a line, and halves of a character."""


def tokens(count: int | None) -> str:
    if count is None:
        return "?"
    if abs(count) < 1000:
        return str(count)
    if abs(count) < 9950:
        return f"{count / 1000:.1f}k"
    return f"{count / 1000:.0f}k" if abs(count) < 999_500 else f"{count / 1e6:.1f}M"


def dollars(amount: float | None) -> str:
    if amount is None:
        return "?"
    return f"${amount:.2f}" if amount >= 0.095 or not amount else f"${amount:.3f}" if amount >= 0.0005 else "<$0.001"


def size(count: int) -> str:
    if count >= 1e9:
        return f"{count / 1e9:.1f} GB"
    return f"{count / 1e6:.1f} MB" if count >= 1e6 else f"{count / 1e3:.0f} KB"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def lines_changed(files: Sequence[Mapping[str, Any]]) -> str:
    added, removed = (sum(each[key] or 0 for each in files) for key in ("added", "removed"))
    return f"+{added} -{removed}"


def files_changed(files: Sequence[Mapping[str, Any]], room: int = 18) -> str:
    """For a table: the one file by name or else how many, and the lines changed if they fit too."""
    if not files:
        return ""
    what = path_end(files[0]["path"], room) if len(files) == 1 else counted(len(files), "file")
    with_lines = f"{what} {lines_changed(files)}"
    return with_lines if len(with_lines) <= room else what


def listed(names: Sequence[str], most: int = 5) -> str:
    shown = ", ".join(names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def one_line(text: str, width: int = 60) -> str:
    line = harmless(" ".join(text[: width * 8].split()))
    return line if len(line) <= width else line[: width - 1] + "…"


def cut(text: str, room: int) -> str:
    """To `room` columns of a terminal, where a character may take two or none."""
    from rich.cells import cell_len, set_cell_size

    return text if cell_len(text) <= room else set_cell_size(text, room - 1).rstrip() + "…"


def path_end(path: str, room: int) -> str:
    """Cut in front, since the end of a path says the most."""
    return cut(path[::-1], room)[::-1]


def harmless_json(text: str) -> str:
    """The same JSON value, with those characters escaped."""
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def harmless(text: str) -> str:
    """Shows control characters in place of letting a terminal act on them."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
