"""Printing for people and for scripts. Recorded text never reaches a terminal with its control characters.

Commands print and ask only through this module, so that they also run in chat.
"""

import io
import os
import re
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TextIO

import typer

from ctxproxy import jsonio
from ctxproxy.cli import chat_context
from ctxproxy.cli.commands import NAMES, STARTING
from ctxproxy.errors import CtxproxyError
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
_PATCH_TONES = {"+": "added", "-": "deleted", "@": "ref"}
_OUR_ESCAPES = re.compile(r"(\r|\x1b\[(?:(?:[012];)*(?:[012]|3[1-6])m|2?K|\d{1,3}F))")
"""The colours of our output and of typer's help, and what redraws a line of progress."""
_OFFERED_COMMAND = re.compile(r"`[^`]*`|ctxproxy (?:rewind|evict) \S+")
_CHAT_NAMES = "|".join(name for name in NAMES if name not in STARTING)
_CHAT_COMMAND = re.compile(rf"\bctxproxy (?!sessions --all)(?=(?:{_CHAT_NAMES})\b)")
_CHAT_WIDTH = 76
"""With the indent that agents give an answer, that fills 80 columns."""


class _Terminal(io.TextIOWrapper):
    """A last check, for text that this module did not print."""

    def write(self, text: str) -> int:
        super().write("".join(part if at % 2 else harmless(part) for at, part in enumerate(_OUR_ESCAPES.split(text))))
        return len(text)


def prepare_streams() -> None:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name) or open(os.devnull, "w")  # noqa: SIM115
        stream.reconfigure(errors="backslashreplace")
        if stream.isatty():
            stream = _Terminal(stream.buffer, stream.encoding, stream.errors, line_buffering=True)
        setattr(sys, name, stream)


def in_chat() -> bool:
    return chat_context.current.get() is not None


def stdout() -> TextIO:
    return chat.output if (chat := chat_context.current.get()) else sys.stdout


def stderr() -> TextIO:
    return chat.output if (chat := chat_context.current.get()) else sys.stderr


def width() -> int:
    return _CHAT_WIDTH if in_chat() else max(shutil.get_terminal_size((80, 24)).columns, 40)


def styled(tone: str, text: str, stream: TextIO | None = None) -> str:
    text = harmless(text)
    is_coloured = (stream or stdout()).isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    return f"\x1b[{_STYLES[tone]}m{text}\x1b[0m" if is_coloured and tone in _STYLES and text else text


def write(line: str = "", stream: TextIO | None = None) -> None:
    """One line as it is: not wrapped, and already made harmless, as by `styled`."""
    print(line, file=stream or stdout())


def say(text: str = "", tone: str = "plain", *, stream: TextIO | None = None, hang: int = 0) -> None:
    """Our own words. In chat, a command that they offer is spelled as it is typed there."""
    quote(_CHAT_COMMAND.sub("ctx ", text) if in_chat() else text, tone, stream=stream, hang=hang)


def quote(text: str, tone: str = "plain", *, stream: TextIO | None = None, hang: int = 0) -> None:
    """Wraps on a terminal only, so that a pipe gets one line for each statement."""
    stream = stream or stdout()
    for line in harmless(text).split("\n"):
        for part in wrapped(line, width(), hang) if stream.isatty() else [line]:
            print(styled(tone, part, stream), file=stream, flush=True)


def warn(text: str) -> None:
    say(f"! {text}", "warning", stream=stderr(), hang=2)


def redraw(lines: Sequence[str], drawn: int) -> None:
    """Over the last `drawn` lines of the terminal."""
    up = f"\x1b[{drawn}F" if drawn else ""
    print(up + "".join(f"\x1b[2K{line}\n" for line in lines), end="", file=sys.stderr, flush=True)


def wrapped(line: str, room: int, hang: int = 0) -> list[str]:
    """Later lines are indented like the first, and by `hang` more. A command stays whole, so that it can be copied."""
    if len(line) <= room:
        return [line]
    indent = " " * min(len(line) - len(line.lstrip(" ")) + hang, room // 2)
    fits = room - len(indent)
    line = _OFFERED_COMMAND.sub(lambda found: found[0].replace(" ", "\0") if len(found[0]) <= fits else found[0], line)
    lines = textwrap.wrap(line, room, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
    return [each.replace("\0", " ") for each in lines]


def table(
    header: Sequence[str],
    rows: Iterable[Sequence[str]],
    *,
    right: Sequence[int] = (),
    flexible: int | None = None,
    room: int | None = None,
) -> None:
    """The `flexible` column is cut to make the table fit in `room`: the terminal's width, or for a pipe 160."""
    from rich.cells import cell_len
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    cells = [[harmless(cell.replace("\n", " ").replace("\t", " ")) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(header, *cells, strict=True)]
    if flexible is not None:
        room = room or (width() if stdout().isatty() or in_chat() else 160)
        others = sum(widths) - widths[flexible] + 2 * (len(widths) - 1)
        widths[flexible] = min(widths[flexible], max(room - others, 16))
    columns = (
        Column(title, width=widths[at], justify="right" if at in right else "left", no_wrap=True)
        for at, title in enumerate(header)
    )
    grid = Table(*columns, box=None, padding=(0, 2, 0, 0), pad_edge=False)
    for row in cells:
        grid.add_row(*map(Text, row))
    drawn = io.StringIO()
    Console(file=drawn, width=sum(widths) + 2 * len(widths), height=24, color_system=None).print(grid)
    for number, line in enumerate(drawn.getvalue().removesuffix("\n").split("\n")):
        first, gap, rest = line.rstrip().partition("  ")
        write(styled("ref", first) + gap + rest if number else styled("quiet", first + gap + rest))


def patch(text: str) -> None:
    """Coloured for a person. A pipe gets the exact bytes, so that `git apply` can take them."""
    if not (stdout().isatty() or in_chat()):
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
    elif text:
        patch_lines(text.removesuffix("\n").split("\n"))


def patch_lines(lines: Iterable[str]) -> None:
    for line in lines:
        is_header = line.startswith(("diff ", "+++ ", "--- "))
        write(styled("title" if is_header else _PATCH_TONES.get(line[:1], "plain"), line))


def print_json(value: Any, *, one_line: bool = False) -> None:
    text = harmless_json(jsonio.dumps(value, indent=not one_line).decode())
    if in_chat():
        write(text)
        return
    # JSON is UTF-8, whatever the locale says.
    sys.stdout.flush()
    sys.stdout.buffer.write(f"{text}\n".encode())
    sys.stdout.buffer.flush()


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
    """Whether there is a keyboard to read. In chat there is none, though `confirm` works there."""
    return not in_chat() and sys.stdin is not None and sys.stdin.isatty()


def need_terminal(what: str) -> None:
    """Refuses, in chat, what never ends, starts a program, or reaches beyond the workspace."""
    if in_chat():
        raise CtxproxyError(f"{what} does not work in the chat. Run it with `ctxproxy` in a terminal.")


def confirm(question: str, fingerprint: str = "") -> None:
    """Exits unless the answer is yes. In chat the yes comes later, and holds only for a plan of this `fingerprint`."""
    if chat := chat_context.current.get():
        if chat.confirmed != fingerprint:
            raise chat_context.NeedsAnswer(question, fingerprint)
        # The person has just read the plan.
        chat.output = io.StringIO()
        return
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
