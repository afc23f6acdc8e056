"""What the addons of one proxy share."""

import asyncio
import logging
import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from ctxproxy import notify, telemetry
from ctxproxy.authorship.observing import end_tools, observe
from ctxproxy.errors import CtxproxyError
from ctxproxy.maintenance import repair
from ctxproxy.network import Network
from ctxproxy.operations.replay_keys import reusable_credentials
from ctxproxy.project import Project
from ctxproxy.proxy.limits import Unreadable
from ctxproxy.proxy.tuning import tune_process
from ctxproxy.recording import Call, Client
from ctxproxy.recording.shortcuts import Shortcuts
from ctxproxy.state.app import App
from ctxproxy.store import Alert
from ctxproxy.store.damage import STORE_ERRORS, is_corruption

T = TypeVar("T")
log = logging.getLogger("ctxproxy")
_EXPECTED = (*STORE_ERRORS, Unreadable, RecursionError)
_STORE_PATIENCE_SECONDS = 5.0
_THREADS = 64
_RETELL_SECONDS = 3600
UNRECORDED = "A call went through unrecorded"


@dataclass
class Traffic:
    """What went by, to explain a run that recorded nothing."""

    model_calls: int = 0
    tunnelled: Counter[str] = field(default_factory=Counter)
    distrusting: set[str] = field(default_factory=set)
    unrecognised: Counter[str] = field(default_factory=Counter)
    unauthorised: int = 0


class Service:
    def __init__(self, app: App, network: Network) -> None:
        tune_process()
        self.app, self.network = app, network
        app.store.database.patience = _STORE_PATIENCE_SECONDS
        self.id = app.presence.announce()
        self.threads = ThreadPoolExecutor(_THREADS, "ctxproxy")
        self.snapshot_threads = ThreadPoolExecutor(_THREADS, "ctxproxy-snapshot")
        """Apart, so that snapshots queued behind a stuck one hold up no frame."""
        self.overdue: dict[str, asyncio.Future[Any]] = {}
        """By workspace, the last snapshot that a response waited for in vain."""
        self.shortcuts = Shortcuts()
        self.traffic = Traffic()
        self.clients: dict[str, Client] = {}
        self.first_snapshots: dict[str, Future[None]] = {}
        self.snapshotted: set[str] = set()
        """The workspaces in which a frame has had its turn at a snapshot."""
        self.files_read: dict[str, int] = {}
        """By workspace, how far its first snapshot has come."""
        self.keys: dict[tuple[str, str], dict[str, str]] = {}
        """API keys by session and host, for replays. They are never written anywhere."""
        self._tasks: set[asyncio.Task[Any]] = set()
        self._told: dict[tuple[str, str], float] = {}
        app.on_corrupt_snapshots = self._mend_snapshots_later
        self._companions = ExitStack()
        self._companions.enter_context(notify.attached(Project(app, Path()), network))
        self._companions.enter_context(telemetry.attached(app, network))

    async def blocking(self, function: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.get_running_loop().run_in_executor(self.threads, function, *arguments)

    def spawn(self, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def welcome(self, client: Client) -> Client:
        """Starts the first snapshot of a client's folder, ahead of its first call."""
        if client.id not in self.clients:
            self.clients[client.id] = client
            self.first_snapshots[client.id] = self.snapshot_threads.submit(self._first_snapshot, client.workspace)
        return self.clients[client.id]

    def tell_of_wait(self, client: Client) -> None:
        which = "a snapshot" if self.first_snapshots[client.id].done() else "the first snapshot"
        self._tell(
            client.workspace,
            f"The model's answer is waiting for {which} of {client.workspace}, so that what its tools do can be taken"
            " back. It goes on by itself. `exclude` or `--workspace` makes snapshots smaller.",
            "waiting",
        )

    def hold_key(self, session: str, call: Call) -> None:
        credentials = reusable_credentials(call.url, call.headers)
        place = session, urlsplit(call.url).netloc
        if credentials is not None:
            if place not in self.keys:
                self.app.store.jobs.hold_key(*place, self.id)
            self.keys[place] = credentials

    def report(self, workspace: str, error: BaseException, consequence: str = UNRECORDED) -> None:
        """Tells of a failure to record, and sets a corrupt store aside."""
        if not isinstance(error, _EXPECTED):
            log.error(consequence, exc_info=error)
        self._set_aside_if_corrupt(workspace, error)
        self._tell(workspace, f"{consequence}: {cause_of(error)}")

    def report_later(self, workspace: str, error: BaseException, consequence: str) -> None:
        self.spawn(self.blocking(self.report, workspace, error, consequence))

    def _tell(self, workspace: str, message: str, kind: str = "recording") -> None:
        """Once an hour for each cause, and even if the store cannot take the alert."""
        now = time.time()
        if self._told.get((workspace, message), 0) > now - _RETELL_SECONDS:
            return
        self._told[workspace, message] = now
        try:
            self.app.alert(kind, f"{self.id}:{now}:{message}", workspace, message)
        except _EXPECTED:
            self.app.announce(Alert("", now, kind, workspace, message))

    def _set_aside_if_corrupt(self, workspace: str, error: BaseException) -> None:
        if is_corruption(error):
            # The snapshots' database wraps its errors, and the store does not.
            is_store = isinstance(error, sqlite3.Error)
            self._mend(repair.set_aside_store if is_store else repair.set_aside_snapshots, [workspace])

    def _mend_snapshots_later(self) -> None:
        """Whoever met the damage still holds locks that mending needs."""
        workspaces = {client.workspace for client in list(self.clients.values())}
        with suppress(RuntimeError):  # The proxy is stopping.
            self.snapshot_threads.submit(self._mend, repair.set_aside_snapshots, workspaces)

    def _mend(self, mend: Callable[[App], str | None], workspaces: Iterable[str]) -> None:
        with suppress(*_EXPECTED):
            if message := mend(self.app):
                for workspace in workspaces:
                    self._tell(workspace, message)

    async def drain(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._tasks and time.monotonic() < deadline:
            await asyncio.wait(self._tasks, timeout=deadline - time.monotonic())

    def close(self, *, agents_ended: bool) -> None:
        try:
            for client in self.clients.values() if agents_ended else ():
                end_tools(self.app, client.workspace, client.id)
            self.app.store.jobs.release(self.id)
        except STORE_ERRORS as error:
            log.warning("Could not tidy up: %s", error)
        self._companions.close()
        self.app.presence.withdraw(self.id)
        for threads in (self.threads, self.snapshot_threads):
            threads.shutdown(wait=False, cancel_futures=True)

    def _first_snapshot(self, workspace: str) -> None:
        # Each of the two databases may have to be set aside first.
        for _ in range(3):
            try:
                self.app.folder(workspace).watch()
                observe(self.app, workspace, progress=partial(self.files_read.__setitem__, workspace))
                return
            except _EXPECTED as error:
                if not is_corruption(error):
                    # Safe to ignore: recording the first frame hits this error too, and alerts the user.
                    log.warning("No first snapshot: %s", error)
                    return
                self._set_aside_if_corrupt(workspace, error)


def cause_of(error: BaseException) -> str:
    if isinstance(error, CtxproxyError):
        return str(error)
    if isinstance(error, Unreadable | RecursionError):
        why = error if isinstance(error, Unreadable) else "it is nested too deeply"
        return f"ctxproxy cannot read the body, since {why}."
    if getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
        return "another program holds the store locked. Close whatever has store.db open for writing."
    if is_corruption(error):
        return f"the store is damaged ({error}). Run `ctxproxy doctor --store`."
    if isinstance(error, sqlite3.Error | OSError):
        return f"the store cannot be used ({error}). Check for a full disk, then run `ctxproxy doctor --store`."
    return f"ctxproxy hit a bug ({type(error).__name__}). Please report it, with proxy.log from its state folder."
