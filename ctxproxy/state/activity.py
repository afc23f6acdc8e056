"""When an agent had a process running for its tool calls. A change made at any other time is not a command's."""

import re
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ctxproxy.store import Store
from ctxproxy.store.damage import STORE_ERRORS
from ctxproxy.store.tables.spans import State, Stretch

if TYPE_CHECKING:
    from ctxproxy.state.processes import Address, Family, Started

_TICK_SECONDS = 0.01
_SAMPLING_SHARE = 0.03
"""Of one core, at most."""
_BRIEF_SECONDS = 0.15
"""A new process may not show its own command line yet."""
_ASLEEP_SECONDS = 0.2
"""Processes that have not run for this long count as none, until they run again."""
_CLIENTS = {"docker", "docker-compose", "podman", "kubectl", "ssh", "curl", "gradle", "gradlew", "bazel", "emacsclient"}
"""These sleep while a server does their work."""
_CLOCK_REALTIME_COARSE = 5
_MOST_STRETCHES = 500
_MOST_CONNECTIONS = 1000
_WORD = re.compile(r"[\w.+-]{2,}")
_IN_ANY_COMMAND = {"sh", "bash", "zsh", "bin", "usr", "env", "dev", "null", "tmp", "home", "local", "cd"}


@dataclass
class Watch:
    """The agent's processes during the calls of one frame."""

    family: "Family"
    sampled: int
    """When, by `file_clock`. At first it is when the response began."""
    on_quiet: Callable[[], None]
    """Called again and again while nothing runs. It must return at once."""
    on_job_end: Callable[[], None]
    """Called once a job has ended. It must return at once."""
    stretches: list[Stretch] = field(default_factory=lambda: [(0, "idle")])
    words: set[str] | None = None
    """The words that identify a process of these calls in a command line. None until the response has ended."""
    is_job: bool = False
    """The results have come, and a process of these calls lives on."""
    is_disturbed: bool = False
    """The agent has since done more than wait for that job."""
    outlived: bool = False
    """The turn ended before that job did."""
    ours: set[int] = field(default_factory=set)
    first_seen: dict[int, float] = field(default_factory=dict)
    living: State = "idle"
    is_asleep: bool = False
    last_run: tuple[float, list["Started"]] = (0, [])
    """When the processes were last seen to differ, and how they were then."""
    is_saved: bool = False

    @property
    def saw(self) -> set[State]:
        return {state for _, state in self.stretches}

    @property
    def is_quiet(self) -> bool:
        return (self.is_asleep or self.living in ("idle", "stray")) and not self.is_job

    def sample(self) -> None:
        now = file_clock()
        started, some_ended = self.family.sample()
        has_vanished = not self.first_seen.keys() <= {each.pid for each in started}
        was_unseen = some_ended and not has_vanished and not self.is_job
        self.first_seen = {each.pid: self.first_seen.get(each.pid, time.monotonic()) for each in started}
        self.ours = {each.pid for each in started if self._is_ours(each)}
        for each in started:
            self.ours |= {each.pid} if each.parent in self.ours else set()
        before, self.living = self.living, _strongest([self._state_of(each) for each in started])
        self.is_asleep = self._are_asleep(started) and not was_unseen
        if self.is_asleep:
            self._mark(self.sampled, "idle")
        else:
            # Whatever lived at either sample, or came and went between the two, may have written in that time.
            self._mark(self.sampled, _strongest([before, self.living, "brief" if was_unseen else "idle"]))
            # Not `now`: on a busy machine, a process may have written and ended while this sample was being taken.
            # Not `file_clock` either: since Linux 6.13, a file that was looked at lately is stamped by the exact clock.
            self._mark(time.time_ns(), self.living)
        self.sampled = now

    def _are_asleep(self, started: list["Started"]) -> bool:
        if started != self.last_run[1] or any(each.cpu_time is None for each in started):
            self.last_run = time.monotonic(), started
        has_slept = time.monotonic() - self.last_run[0] > _ASLEEP_SECONDS
        return has_slept and all(_CLIENTS.isdisjoint(words_in(each.command)) for each in started)

    def _mark(self, since: int, state: State) -> None:
        if self.stretches[-1][1] != state:
            self.stretches = [*self.stretches[1 - _MOST_STRETCHES :], (since, state)]
            self.is_saved = False

    def _is_ours(self, process: "Started") -> bool:
        if process.pid in self.ours:
            return True
        return not self.is_job and not (self.words or set()).isdisjoint(words_in(process.command))

    def _state_of(self, process: "Started") -> State:
        if process.pid in self.ours:
            return "job" if self.is_job else "call"
        if not process.is_direct or self.is_job:
            return "idle"
        is_young = time.monotonic() - self.first_seen[process.pid] < _BRIEF_SECONDS
        return "brief" if is_young or self.words is None else "stray"


class Activity:
    """One thread samples every watch, and stores what it sees for the commands that take snapshots too."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._watches: dict[str, Watch] = {}
        self._agents: dict[Address, int | None] = {}
        self._lock = threading.RLock()
        self._thread: threading.Thread | None = None

    def family_of(self, peer: "Address") -> "Family | None":
        from ctxproxy.state.processes import Family, owner_of

        with self._lock:
            known = dict(self._agents)
        agent = known[peer] if peer in known else owner_of(peer, dict.fromkeys(filter(None, reversed(known.values()))))
        with self._lock:
            self._agents = dict([*self._agents.items(), (peer, agent)][-_MOST_CONNECTIONS:])
        return Family(agent) if agent else None

    def start(self, frame: str, watch: Watch) -> None:
        with self._lock:
            self._watches[frame] = watch
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="ctxproxy-activity", daemon=True)
                self._thread.start()

    def expect(self, frame: str, commands: Sequence[str]) -> None:
        with self._lock:
            if watch := self._watches.get(frame):
                watch.words = words_in(commands)

    def current(self, frame: str) -> Watch | None:
        """Sampled just now. None if this process does not watch that frame."""
        with self._lock:
            if watch := self._watches.get(frame):
                watch.sample()
            return watch

    def stop(self, frame: str) -> None:
        with self._lock:
            self._watches.pop(frame, None)

    def close(self) -> None:
        with self._lock:
            self._watches.clear()
            thread = self._thread
        if thread:
            thread.join(1)

    def _run(self) -> None:
        while True:
            began = time.thread_time()
            with self._lock:
                if not (watches := dict(self._watches)):
                    self._thread = None
                    return
                for watch in watches.values():
                    watch.sample()
            pause = max(_TICK_SECONDS, (time.thread_time() - began) / _SAMPLING_SHARE)
            for frame, watch in watches.items():
                # Safe to ignore: recording the next call hits this error too, and tells the user.
                with suppress(*STORE_ERRORS):
                    self._follow(frame, watch)
            time.sleep(pause)

    def _follow(self, frame: str, watch: Watch) -> None:
        if not watch.is_saved:
            watch.is_saved = True
            self._store.spans.set_stretches(frame, watch.stretches)
        if watch.is_job and not watch.ours:
            watch.on_job_end()
        elif watch.is_quiet:
            watch.on_quiet()


def file_clock() -> int:
    """Now, in nanoseconds, by the clock that stamps files. On Linux it lags the usual one by some milliseconds."""
    return time.clock_gettime_ns(_CLOCK_REALTIME_COARSE) if sys.platform == "linux" else time.time_ns()


def state_between(stretches: Sequence[Stretch], first: int, last: int) -> State:
    """The strongest state in that time. Before the oldest stretch that is kept, nothing is known."""
    ends = [*(since for since, _ in stretches[1:]), last + 1]
    during = [state for (since, state), end in zip(stretches, ends, strict=True) if since <= last and first <= end]
    return _strongest(during or ["stray"])


def _strongest(states: Sequence[State]) -> State:
    order: tuple[State, ...] = ("call", "job", "brief", "stray")
    return next((state for state in order if state in states), "idle")


def words_in(texts: Sequence[str]) -> set[str]:
    """Programs and files by their last names: a shell, an interpreter or a wrapper keeps those in its command line."""
    names = (word.rpartition("/")[2] for text in texts for word in text.split() if not word.startswith("-"))
    return {found for name in names for found in _WORD.findall(name)} - _IN_ANY_COMMAND
