"""Printing for people and for scripts. Recorded text never reaches a terminal with its control characters."""

import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, TextIO

import typer

from ctxproxy import jsonio
from ctxproxy.actions.wording import harmless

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


def print_json(value: Any, *, one_line: bool = False) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(jsonio.dumps(value, indent=not one_line) + b"\n")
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
    for line in text.split("\n"):
        indent = " " * (len(line) - len(line.lstrip(" ")) + hang)
        fits = not stream.isatty() or len(line) <= width()
        for part in (
            [line]
            if fits
            else textwrap.wrap(line, width(), subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
        ):
            print(styled(tone, part, stream), file=stream, flush=True)


def table(
    header: Sequence[str], rows: Iterable[Sequence[str]], *, right: Sequence[int] = (), flexible: int | None = None
) -> None:
    """The `flexible` column is cut to make the table fit."""
    cells = [list(header), *([harmless(cell.replace("\n", " ").replace("\t", " ")) for cell in row] for row in rows)]
    widths = [max(len(row[at]) for row in cells) for at in range(len(header))]
    if flexible is not None:
        others = sum(widths) - widths[flexible] + 2 * (len(widths) - 1)
        widths[flexible] = min(widths[flexible], max((width() if sys.stdout.isatty() else 160) - others, 16))
    for number, row in enumerate(cells):
        fitted = [cell if len(cell) <= room else cell[: room - 1] + "…" for cell, room in zip(row, widths, strict=True)]
        padded = [cell.rjust(widths[at]) if at in right else cell.ljust(widths[at]) for at, cell in enumerate(fitted)]
        first, rest = padded[0], "  ".join(["", *padded[1:]]).rstrip()
        print(styled("quiet", first + rest) if number == 0 else styled("ref", first) + rest)


def ago(iso: str) -> str:
    seconds = (datetime.now(UTC) - datetime.fromisoformat(iso)).total_seconds()
    for unit, length in (("d", 86_400), ("h", 3600), ("m", 60)):
        if seconds >= length:
            return f"{int(seconds // length)}{unit} ago"
    return "just now"


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def confirm(question: str) -> None:
    """Exits unless the answer is yes."""
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        print("Nothing was changed.", file=sys.stderr)
        raise typer.Exit(1)
