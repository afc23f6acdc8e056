"""`fork --try`: the agent, headless, in every fork at once."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from ctxproxy.agents import profile_named
from ctxproxy.cli import output
from ctxproxy.config import private_folder
from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Session
from ctxproxy.jsonio import Json
from ctxproxy.lookup.sessions import label
from ctxproxy.operations.fork_making import NewFork, program_of
from ctxproxy.project import Project
from ctxproxy.text import wording

_POLL_SECONDS = 0.2
_ALLOW_EDITS = {
    "claude": "--permission-mode acceptEdits",
    "codex": "--sandbox workspace-write",
    "gemini": "--approval-mode auto_edit",
}


def headless_command(session: Session, agent: str | None, prompt: str, extra: Sequence[str]) -> list[str]:
    """With no `agent`, the session's own."""
    program = program_of(session) if agent in (None, session.agent) else agent
    if program is None and not extra:
        raise CtxproxyError(
            "This session was made by a script, so ctxproxy cannot tell how to start it."
            " Give its command after --, and the prompt is added as its last argument."
        )
    command = (
        [program, *(profile_named(agent or session.agent).headless_arguments(prompt, extra) or ())]
        if program
        else [*extra, prompt]
    )
    if program and not shutil.which(program):
        raise CtxproxyError(f"There is no command {program!r} here, so no fork was made. Put it on your PATH.")
    return command


def run_all(
    project: Project, forks: Sequence[NewFork], commands: Sequence[list[str]], routes: Sequence[str]
) -> list[Json]:
    """For each fork, its agent's exit `status`, and the tools that it was `denied`."""
    logs = [private_folder(project.settings.home / "outputs" / fork.session.id) / "try.log" for fork in forks]
    processes = [
        _start(fork.session, command, routes, log) for fork, command, log in zip(forks, commands, logs, strict=True)
    ]
    shown: list[str] = []
    try:
        while True:
            statuses = [process.poll() for process in processes]
            shown = _show(
                [_progress(project, fork.session, status) for fork, status in zip(forks, statuses, strict=True)], shown
            )
            if None not in statuses:
                break
            time.sleep(_POLL_SECONDS)
    finally:
        for process in processes:
            process.terminate()
            process.wait()
    rows: list[Json] = []
    for fork, process, log in zip(forks, processes, logs, strict=True):
        printed, name = log.read_text(errors="replace"), label(fork.session)
        denied = project.denials(fork.session.id, printed)
        if process.returncode:
            output.warn(f"{name}: {wording.one_line(printed[-300:], 300)} (all of it: {log})")
        if denied:
            tools = wording.listed([each["tool"] for each in denied])
            output.warn(f"{name}: the agent was denied {tools}. {denied[0]['reason']}")
        rows.append({"status": process.returncode, "denied": denied})
    is_race = len({fork.session.agent for fork in forks}) > 1
    for agent in dict.fromkeys(fork.session.agent for fork, row in zip(forks, rows, strict=True) if row["denied"]):
        flags = _ALLOW_EDITS.get(agent)
        example = (f': `--agent "{agent} {flags}"`.' if is_race else f": `-- {flags}`.") if flags else "."
        output.warn(f"--try grants nothing. Allow tools with the agent's own arguments{example}")
    print(file=sys.stderr)
    return rows


def _start(fork: Session, command: list[str], routes: Sequence[str], log: Path) -> "subprocess.Popen[bytes]":
    run = [sys.executable, "-P", "-m", "ctxproxy", "run", *(f"--route={route}" for route in routes), "--", *command]
    log.touch(0o600)
    with log.open("wb") as file:
        environ = {**os.environ, "PWD": fork.workspace}
        return subprocess.Popen(
            run, cwd=fork.workspace, env=environ, stdin=subprocess.DEVNULL, stdout=file, stderr=file
        )


def _progress(project: Project, fork: Session, status: int | None) -> str:
    steps = project.own_steps(fork.id)
    if status is not None:
        doing = f"failed with status {status}" if status else f"done in {wording.counted(len(steps), 'step')}"
    elif steps:
        calls = "; ".join(f"{call['name']} {call['target']}" for call in project.show(steps[-1].id)["tool_calls"])
        doing = f"step {steps[-1].ref}: {calls or 'thinking'}"
    else:
        doing = "starting"
    return wording.cut(wording.one_line(f"{label(fork)}: {doing}", 400), output.width() - 1)


def _show(lines: list[str], shown: list[str]) -> list[str]:
    if sys.stderr.isatty():
        output.redraw(lines, len(shown))
    else:
        print(*(f"{line}\n" for line in lines if line not in shown), sep="", end="", file=sys.stderr, flush=True)
    return lines
