"""`ctxproxy play`."""

import math
import select
import sys
import time
from collections.abc import Sequence
from typing import Annotated

import typer

from ctxproxy.cli import completing, output
from ctxproxy.cli.common import REF_HELP, AsJson, SessionName, open_project
from ctxproxy.cli.picker import read_key, single_keys
from ctxproxy.cli.steps import print_step
from ctxproxy.project import Project
from ctxproxy.project.steps import Step

_FORWARD = (" ", "\n", "\r", "j", "n", "\x1b[C", "\x1b[B", "\x1bOC", "\x1bOB")
_BACK = ("k", "b", "\x7f", "\x1b[D", "\x1b[A", "\x1bOD", "\x1bOA")
_QUIT = ("", "q", "\x1b", "\x04")
_KEYS = "space next  k back  ] [ turn  p {}  f full  q quit"
_DIFF_LINES_SHOWN = 60
_POLL_SECONDS = 0.2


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
    """Step through a session with the keyboard.

    It shows each prompt, call, result and diff. With no terminal, it prints them all.

    Examples:
      ctxproxy play                  # From the start, with the keyboard
      ctxproxy play 3 --full | less  # From turn 3 on, as text
    """
    with open_project() as project:
        if as_json:
            output.print_json(project.play(ref, session=session))
            return
        steps, start = project.branch_through(ref, session=session)
        if not steps:
            output.say("This branch has no turns. `ctxproxy log --all` shows the others.")
        elif output.can_ask() and sys.stdout.isatty():
            _play(project, steps, start, full, pace)
        else:
            for step in steps[start:]:
                _print_with_diff(project, step, full)


def _play(project: Project, steps: Sequence[Step], at: int, full: bool, pace: float) -> None:
    """Each step is printed below the last, so that the terminal's own scrolling and search work."""
    playing, shown, last = False, None, len(steps) - 1
    with single_keys() as keyboard:
        while True:
            if shown != (at, full):
                output.say("─" * output.width(), "quiet")
                _print_with_diff(project, steps[at], full)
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


def _moved(steps: Sequence[Step], at: int, key: str) -> int:
    turns = [number for number, step in enumerate(steps) if step.node.starts_turn]
    if key == "]":
        return min((number for number in turns if number > at), default=len(steps) - 1)
    if key == "[":
        return max((number for number in turns if number < at), default=0)
    return min(max(at + (key in _FORWARD) - (key in _BACK), 0), len(steps) - 1)


def _key_within(descriptor: int, seconds: float) -> str | None:
    deadline = time.monotonic() + seconds
    # In slices: the handler of a signal that came just before `select` runs only when that returns.
    while not select.select([descriptor], [], [], min(seconds, _POLL_SECONDS))[0]:
        if (seconds := deadline - time.monotonic()) <= 0:
            return None
    return read_key(descriptor)


def _print_with_diff(project: Project, step: Step, full: bool) -> None:
    print_step(project, step, full=full)
    lines = project.step_patch(step).split("\n")[:-1]
    shown = lines if full else [line[:1000] for line in lines[:_DIFF_LINES_SHOWN]]
    output.patch_lines(shown)
    if len(shown) < len(lines):
        output.say(f"… {len(lines) - len(shown)} more lines (--full)", "quiet")
    if lines:
        output.write()
