"""Processes that dropped steps started, and that still run. A restore does not end them.

One that detaches itself leaves the agent's family within milliseconds. So they are not recorded, but found by the time
at which they began.
"""

import os
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from ctxproxy.agents import tools
from ctxproxy.authorship.attribution import calls_of
from ctxproxy.history.model import Node
from ctxproxy.operations.planning.plans import PlanWarning
from ctxproxy.state.activity import words_in
from ctxproxy.state.processes import SHELLS
from ctxproxy.store import Store
from ctxproxy.text import wording

_RUN_VARIABLE = "CTXPROXY_RUN"
"""`run` sets it to its proxy's id, and all that the agent starts inherits it."""


def still_running(store: Store, dropped: Sequence[Node]) -> Iterator[PlanWarning]:
    found = _started_by(store, dropped)
    for process, step in found.items():
        with suppress(psutil.Error):
            family = [process, *(each for each in process.children(recursive=True) if _is_alive(each))]
            # This very command may be below it, if the agent runs it.
            if found.keys().isdisjoint(process.parents()) and os.getpid() not in (each.pid for each in family):
                program = next((each for each in family if each.name() not in SHELLS), process)
                yield PlanWarning(
                    "still-running",
                    f"Step {step.ref} started `{wording.one_line(' '.join(program.cmdline()), 80)}`, which is still"
                    f" running. To end it: `kill {' '.join(str(each.pid) for each in family)}`",
                )


def _started_by(store: Store, dropped: Sequence[Node]) -> dict[psutil.Process, Node]:
    frames = store.frames.many([step.id for step in dropped])
    windows = [(step, _end_of(store, step)) for step in dropped if step.id in frames and frames[step.id].tool_calls]
    found = {}
    for pid in psutil.pids() if windows else ():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            began = _start_of(process)
            step = next((step for step, end in windows if step.time <= began <= end), None)
            if step and _is_alive(process) and _is_of(store, process, step, frames[step.id].proxy):
                found[process] = step
    return found


def _end_of(store: Store, step: Node) -> float:
    """When its results came, or the next prompt. Subagents and side calls go on meanwhile."""
    later = store.nodes.next_call(step)
    while later and later.kind not in ("main", "local"):
        later = store.nodes.next_call(later)
    return later.time if later else time.time()


def _is_of(store: Store, process: psutil.Process, step: Node, proxy: str) -> bool:
    """It began during the step. So may a program of the person's, or a language server of the agent's."""
    callers = (step, *store.nodes.subagents_of(step.id))
    commands = [command for node in callers for call in calls_of(store, node.id) for command in tools.commands(call)]
    is_named = not words_in(commands).isdisjoint(words_in(process.cmdline()))
    elder = next((each for each in process.parents() if _start_of(each) < step.time), None)
    if _run_of(process) == proxy:
        # `make serve` may leave anything behind. What has left the agent's family is no helper of the agent's.
        return is_named or (bool(commands) and elder is not None and _run_of(elder) != proxy)
    is_typed = elder is not None and elder.pid != 1 and elder.name() in SHELLS and elder.terminal() is not None
    return is_named and not is_typed and not _run_of(process) and Path(process.cwd()).is_relative_to(step.workspace)


def _run_of(process: psutil.Process) -> str | None:
    try:
        return process.environ().get(_RUN_VARIABLE)
    except psutil.AccessDenied:
        return None


def _is_alive(process: psutil.Process) -> bool:
    return process.status() not in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)


def _start_of(process: psutil.Process) -> float:
    if sys.platform != "linux":
        return process.create_time()
    # psutil counts from a boot time in whole seconds, which is too coarse to tell two steps apart.
    return process.create_time() - psutil.boot_time() + time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
