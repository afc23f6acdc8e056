"""`ctxproxy play`."""

import math
import select
import signal
import sys
import termios
import time
import tty
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from typing import Annotated

import typer

from ctxproxy.authorship.attribution import changes_of
from ctxproxy.cli import completing, output
from ctxproxy.cli.common import REF_HELP, AsJson, SessionName, opened, session_to_read
from ctxproxy.cli.picker import read_key
from ctxproxy.cli.steps import print_frame
from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Node, Session
from ctxproxy.history.refs import steps_of
from ctxproxy.jsonio import Json
from ctxproxy.lookup.exchanges import parts_of
from ctxproxy.lookup.points import named_nodes
from ctxproxy.reports import listings
from ctxproxy.state.app import App
from ctxproxy.workspace import MissingData, unified_diff

_FORWARD = (" ", "\n", "\r", "j", "n", "\x1b[C", "\x1b[B", "\x1bOC", "\x1bOB")

_BACK = ("k", "b", "\x7f", "\x1b[D", "\x1b[A", "\x1bOD", "\x1bOA")

_QUIT = ("", "q", "\x1b", "\x04")

_KEYS = "space next  k back  ] [ turn  p {}  f full  q quit"

_DIFF_TONES = {"+": "added", "-": "deleted", "@": "ref"}

_DIFF_LINES_SHOWN = 60

_GLANCE_SECONDS = 0.2


def play_command(
    ref: Annotated[
        str | None,
        typer.Argument(metavar="REF", help=f"{REF_HELP} Default: the start.", autocompletion=completing.refs),
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Do not shorten tool output and diffs.")] = False,
    pace: Annotated[float, typer.Option(min=0, max=600, metavar="SECONDS", help="For each step, after `p`.")] = 1.5,
    session: SessionName = None,
    as_json: AsJson = False,
) -> None:
    """Step through a session with the keyboard: prompt, calls, results and diffs. With no terminal, print them all.

    Examples:
      ctxproxy play                  # From the start, with the keyboard
      ctxproxy play 3 --full | less  # From turn 3 on, as text
    """
    with opened() as app:
        chosen = session_to_read(app, session, ref)
        steps, start = _steps(app, chosen, ref)
        current = {node.id for node in app.store.nodes.path(chosen.head)}
        if as_json:
            output.print_json([_step_json(app, step, current) for step in steps[start:] if step.kind == "main"])
        elif not steps:
            output.say("This branch has no turns. `ctxproxy log --all` shows the others.")
        elif output.can_ask() and sys.stdout.isatty():
            _play(app, steps, current, start, full, pace)
        else:
            for step in steps[start:]:
                _print_step(app, step, step.id in current, full)


def _steps(app: App, session: Session, ref: str | None) -> tuple[list[Node], int]:
    """The branch that holds the REF, and its place there."""
    steps = steps_of(app.store.nodes.path(session.head))
    if ref is None:
        return steps, 0
    named = named_nodes(app, session, ref)[-1 if ref.endswith("+") else 0]
    wanted = named.origin if named.kind in ("subagent", "replay") else named.id
    if all(step.id != wanted for step in steps):
        end = wanted
        for node in app.store.nodes.of_session(session.id):
            if node.parent == end and node.kind in ("main", "unseen", "note", "summary"):
                end = node.id
        steps = steps_of(app.store.nodes.path(end))
    ids = [step.id for step in steps]
    if wanted not in ids:
        raise CtxproxyError(f"{ref} is a {named.kind} call and no step. `ctxproxy show {ref}` shows it.")
    return steps, min(ids.index(wanted) + ref.endswith("+"), len(ids) - 1)


def _play(app: App, steps: Sequence[Node], current: set[str], at: int, full: bool, pace: float) -> None:
    """Each step is printed below the last, so that the terminal's own scrolling and search work."""
    playing, shown, last = False, None, len(steps) - 1
    with _single_keys() as keyboard:
        while True:
            if shown != (at, full):
                output.say("─" * output.width(), "quiet")
                _print_step(app, steps[at], steps[at].id in current, full)
                shown = at, full
            playing = playing and at < last
            status = f"{at + 1}/{last + 1}{' (end)' * (at == last)}  {_KEYS.format('pause' if playing else 'play')}"
            try:
                print(output.styled("ref", status[: output.width() - 1]), end="", flush=True)
                key = _key_within(keyboard, pace if playing else math.inf)
            finally:
                print("\r\x1b[2K", end="", flush=True)
            if key in _QUIT:
                return
            playing = not playing if key == "p" else playing and key is None
            full ^= key == "f"
            at = _moved(steps, at, " " if key is None else key)


def _moved(steps: Sequence[Node], at: int, key: str) -> int:
    turns = [number for number, step in enumerate(steps) if step.starts_turn]
    if key == "]":
        return min((number for number in turns if number > at), default=len(steps) - 1)
    if key == "[":
        return max((number for number in turns if number < at), default=0)
    return min(max(at + (key in _FORWARD) - (key in _BACK), 0), len(steps) - 1)


@contextmanager
def _single_keys() -> Iterator[int]:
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


def _key_within(descriptor: int, seconds: float) -> str | None:
    deadline = time.monotonic() + seconds
    # In slices: the handler of a signal that came just before `select` runs only when that returns.
    while not select.select([descriptor], [], [], min(seconds, _GLANCE_SECONDS))[0]:
        if (seconds := deadline - time.monotonic()) <= 0:
            return None
    return read_key(descriptor)


def _print_step(app: App, step: Node, on_branch: bool, full: bool) -> None:
    print_frame(app, step, on_branch=on_branch, full=full)
    lines = _patch(app, step).split("\n")[:-1]
    shown = lines if full else [line[:1000] for line in lines[:_DIFF_LINES_SHOWN]]
    for line in shown:
        is_header = line.startswith(("diff ", "+++ ", "--- "))
        print(output.styled("title" if is_header else _DIFF_TONES.get(line[:1], "plain"), line))
    if len(shown) < len(lines):
        output.say(f"… {len(lines) - len(shown)} more lines (--full)", "quiet")
    if lines:
        print()


def _patch(app: App, step: Node) -> str:
    try:
        return unified_diff(app.files, changes_of(app, [step.id]))
    except MissingData:
        return ""


def _step_json(app: App, step: Node, current: set[str]) -> Json:
    described = listings.frame_json(app, step, app.store.frames.get(step.id), step.id in current)
    return described | {"parts": [asdict(part) for part in parts_of(app.store, step)], "patch": _patch(app, step)}
