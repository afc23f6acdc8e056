"""Printing for people and for scripts. Recorded text never reaches a terminal with its control characters."""

import os
import shutil
import sys
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TextIO

import typer

from ctxproxy import jsonio
from ctxproxy.errors import CtxproxyError
from ctxproxy.text import columns
from ctxproxy.text.wording import harmless, harmless_json

_STYLES = {
    "title": "1",
    "heading": "1",
    "added": "32",
    "modified": "33",
    "deleted": "31",
    "warning": "33",
    "quiet": "2",
    "ref": "36",
}


def stdout() -> TextIO:
    """Commands use this, `stderr` and `write` in place of `sys.stdout` and `print`, so that they also run in chat."""
    return sys.stdout


def stderr() -> TextIO:
    return sys.stderr


def write(line: str = "", stream: TextIO | None = None) -> None:
    """One line as it is: not wrapped, and already made harmless, as by `styled`."""
    print(line, file=stream or stdout())


def print_json(value: Any, *, one_line: bool = False) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(harmless_json(jsonio.dumps(value, indent=not one_line).decode()).encode() + b"\n")
    sys.stdout.buffer.flush()


def width() -> int:
    return max(shutil.get_terminal_size((80, 24)).columns, 40)


def styled(tone: str, text: str, stream: TextIO | None = None) -> str:
    text = harmless(text)
    is_coloured = (
        (stream or sys.stdout).isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )
    return f"\x1b[{_STYLES[tone]}m{text}\x1b[0m" if is_coloured and tone in _STYLES and text else text


def say(text: str = "", tone: str = "plain", *, stream: TextIO | None = None, hang: int = 0) -> None:
    """Wraps on a terminal only, so that a pipe gets one line for each statement."""
    stream = stream or sys.stdout
    for line in harmless(text).split("\n"):
        for part in columns.wrapped(line, width(), hang) if stream.isatty() else [line]:
            print(styled(tone, part, stream), file=stream, flush=True)


def table(
    header: Sequence[str],
    rows: Iterable[Sequence[str]],
    *,
    right: Sequence[int] = (),
    flexible: int | None = None,
    cut: Callable[[str, int], str] = columns.cut,
) -> None:
    """The `flexible` column is cut to make the table fit."""
    cells = [list(header), *([harmless(cell.replace("\n", " ").replace("\t", " ")) for cell in row] for row in rows)]
    widths = [max(columns.width_of(row[at]) for row in cells) for at in range(len(header))]
    if flexible is not None:
        others = sum(widths) - widths[flexible] + 2 * (len(widths) - 1)
        widths[flexible] = min(widths[flexible], max((width() if sys.stdout.isatty() else 160) - others, 16))
    for number, row in enumerate(cells):
        padded = [columns.padded(cut(cell, widths[at]), widths[at], right=at in right) for at, cell in enumerate(row)]
        first, rest = padded[0], "  ".join(["", *padded[1:]]).rstrip()
        print(styled("quiet", first + rest) if number == 0 else styled("ref", first) + rest)


def from_home(path: str) -> str:
    """With `~` for the home folder."""
    home = Path.home().resolve()
    return f"~/{Path(path).relative_to(home)}" if home in Path(path).parents[:-1] else path


def ago(iso: str) -> str:
    seconds = (datetime.now(UTC) - datetime.fromisoformat(iso)).total_seconds()
    for unit, length in (("d", 86_400), ("h", 3600), ("m", 60)):
        if seconds >= length:
            return f"{int(seconds // length)}{unit} ago"
    return "just now"


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def confirm(question: str, fingerprint: str = "") -> None:
    """Exits unless the answer is yes. In chat the yes comes later, and holds only for a plan of this `fingerprint`."""
    if not can_ask():
        raise CtxproxyError(
            "There is no terminal to ask on, so nothing was changed. Add --yes to go ahead, or --dry-run to see the"
            " plan."
        )
    print(f"\n{harmless(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.buffer.readline()
    if answer.strip().lower() not in (b"y", b"yes"):
        print("Nothing was changed." if answer else "\nNothing was changed.", file=sys.stderr)
        raise typer.Exit(1)
