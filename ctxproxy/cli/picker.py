"""Choosing one line from a list, with the arrow keys or by typing its label."""

import os
import select
import signal
import sys
import termios
import tty
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import typer

from ctxproxy.cli import output
from ctxproxy.text import wording

_VISIBLE = 12
_KEYS = {"\x1b[A": -1, "\x1bOA": -1, "k": -1, "\x1b[B": 1, "\x1bOB": 1, "j": 1}


def pick_one(question: str, lines: Sequence[str], labels: Sequence[str] | None = None) -> int:
    """The index of the choice. Exits if there is none."""
    labels = labels or [str(number) for number in range(1, len(lines) + 1)]
    chosen, typed, drawn = 0, "", 0
    output.say(question, "title", stream=sys.stderr)
    output.say("Arrows or a number, then Enter. Esc cancels.", "quiet", stream=sys.stderr)
    with single_keys() as keyboard:
        while True:
            drawn = _draw(lines, labels, chosen, drawn)
            key = read_key(keyboard)
            if key in ("\n", "\r") and (not typed or typed in labels):
                return chosen
            if key in ("", "\x1b", "q", "\x04"):
                print("Nothing was changed.", file=sys.stderr)
                raise typer.Exit(1)
            typed = typed + key if key.isdigit() or key == "." else ""
            chosen = labels.index(typed) if typed in labels else min(max(chosen + _KEYS.get(key, 0), 0), len(lines) - 1)


@contextmanager
def single_keys() -> Iterator[int]:
    """The keyboard, giving each key as it is pressed."""
    descriptor = sys.stdin.fileno()
    saved = termios.tcgetattr(descriptor)
    # After Ctrl-Z and `fg`, the shell hands the terminal back in its own mode.
    handler = signal.signal(signal.SIGCONT, lambda *_: tty.setcbreak(descriptor, termios.TCSANOW))
    try:
        tty.setcbreak(descriptor, termios.TCSANOW)
        yield descriptor
    finally:
        signal.signal(signal.SIGCONT, handler)
        termios.tcsetattr(descriptor, termios.TCSADRAIN, saved)


def read_key(descriptor: int) -> str:
    key = os.read(descriptor, 1)
    if key == b"\x1b" and select.select([descriptor], [], [], 0.05)[0]:
        key += os.read(descriptor, 2)
    return key.decode(errors="replace")


def _draw(lines: Sequence[str], labels: Sequence[str], chosen: int, drawn: int) -> int:
    start = min(max(chosen - _VISIBLE // 2, 0), max(len(lines) - _VISIBLE, 0))
    shown = range(start, min(start + _VISIBLE, len(lines)))
    room = max(map(len, labels))
    rows = []
    for at in shown:
        line = wording.cut(f"{'>' if at == chosen else ' '} {labels[at]:<{room}}  {lines[at]}", output.width() - 1)
        rows.append(output.styled("ref" if at == chosen else "plain", line, sys.stderr))
    output.redraw(rows, drawn)
    return len(rows)
