"""A way to reach the user, and the queue that keeps a slow one from holding up anything else."""

import logging
import queue
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from ctxproxy.errors import CtxproxyError
from ctxproxy.project import Alert, Project

if TYPE_CHECKING:
    from ctxproxy.sharing.outgoing import Outgoing

FAILURE = "channel"
"""The kind of the alert that says that a channel does not work."""
_MOST_WAITING = 100
log = logging.getLogger("ctxproxy")


class Channel(ABC):
    name: str
    """Safe to show: it holds no token and no URL."""
    outgoing: "Outgoing | None" = None
    """For a channel whose messages leave the machine."""

    def prepare(self) -> None:  # noqa: B027
        """Does what is slow ahead of the first alert."""

    @abstractmethod
    def send(self, alert: Alert) -> None:
        """Raises CtxproxyError, whose words are safe to show."""

    def running(self, outbox: "Outbox") -> AbstractContextManager[None]:
        """Entered for as long as a proxy runs. A channel that does more than pass alerts on overrides it."""
        return nullcontext()


def title_of(workspace: str) -> str:
    return f"ctxproxy: {Path(workspace).name}" if workspace else "ctxproxy"


def failure_of(job: Callable[[], object]) -> str | None:
    """Runs it. Only our own errors are quoted, since a library's may hold a URL with its token."""
    try:
        job()
    except CtxproxyError as error:
        return str(error)
    except Exception as error:
        return f"It failed with {type(error).__name__}."
    return None


class Outbox:
    """Does one channel's work in order, in a thread of its own."""

    def __init__(self, project: Project, channel: Channel) -> None:
        self._project, self._channel = project, channel
        self._jobs: queue.Queue[Callable[[], object] | None] = queue.Queue()
        self._has_failed = self._has_work = False
        self._jobs.put(channel.prepare)
        self._thread = threading.Thread(target=self._work, name="notify", daemon=True)
        self._thread.start()

    def offer(self, alert: Alert) -> None:
        if not (alert.kind == FAILURE and self._channel.outgoing):
            self.put(lambda: self._send(alert))

    def put(self, job: Callable[[], object]) -> None:
        """A channel that is this far behind loses the newest. `ctxproxy alerts` still has them."""
        self._has_work = True
        if self._jobs.qsize() < _MOST_WAITING:
            self._jobs.put(job)

    def close(self, deadline: float) -> None:
        self._jobs.put(None)
        if self._has_work:
            self._thread.join(max(deadline - time.monotonic(), 0))

    def report(self, failure: str) -> None:
        """Tells of the channel's first failure. That alert is not stored, since it concerns no workspace."""
        if not self._has_failed:
            self._has_failed = True
            message = f"The channel {self._channel.name} does not work. {failure} Try it with `ctxproxy alerts --test`."
            log.warning(message)
            with suppress(OSError):
                self._project.announce(Alert("", time.time(), FAILURE, "", message))

    def _send(self, alert: Alert) -> None:
        outgoing = self._channel.outgoing
        if shown := outgoing.alert(alert) if outgoing else alert:
            self._channel.send(shown)

    def _work(self) -> None:
        while job := self._jobs.get():
            if failure := failure_of(job):
                self.report(failure)
