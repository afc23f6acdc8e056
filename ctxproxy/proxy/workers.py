"""The threads and tasks that keep blocking work off the event loop."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
_THREADS = 64


class Workers:
    def __init__(self) -> None:
        self.threads = ThreadPoolExecutor(_THREADS, "ctxproxy")
        self.snapshot_threads = ThreadPoolExecutor(_THREADS, "ctxproxy-snapshot")
        """A pool of their own, so that snapshots queued behind a stuck one hold up no frame."""
        self._tasks: set[asyncio.Task[Any]] = set()

    def run(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> "asyncio.Future[T]":
        return asyncio.wrap_future(self.threads.submit(function, *args, **kwargs))

    def spawn(self, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def drain(self, seconds: float) -> None:
        """Waits for all tasks, including those that they spawn."""
        deadline = time.monotonic() + seconds
        while self._tasks and time.monotonic() < deadline:
            await asyncio.wait(self._tasks, timeout=deadline - time.monotonic())

    def close(self) -> None:
        for threads in (self.threads, self.snapshot_threads):
            threads.shutdown(wait=False, cancel_futures=True)
