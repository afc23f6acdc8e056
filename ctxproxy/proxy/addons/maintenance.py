"""What a proxy does between calls: replays for commands, retention, and giving back disk and memory."""

import asyncio
import time
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from ctxproxy.errors import CtxproxyError
from ctxproxy.jsonio import Json
from ctxproxy.maintenance import retention
from ctxproxy.operations import resending
from ctxproxy.proxy.service import Service, cause_of, log
from ctxproxy.proxy.tuning import release_memory
from ctxproxy.store.damage import STORE_ERRORS
from ctxproxy.store.tables.jobs import Job

_JOB_POLL_SECONDS = 0.2
_RETENTION_POLL_SECONDS = 2.0
_PAUSE_SECONDS = 2.0
_SHUTDOWN_SECONDS = 3.0


class Chores:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._loops: list[asyncio.Task[Any]] = []

    def running(self) -> None:
        loops = self._serve_jobs(), self._apply_retention(), self._tidy_in_pauses()
        self._loops = [asyncio.ensure_future(loop) for loop in loops]

    async def done(self) -> None:
        for loop in self._loops:
            loop.cancel()
        await self._service.drain(_SHUTDOWN_SECONDS)
        if self._service.traffic.model_calls:
            await asyncio.wait(
                [self._service.spawn(self._service.blocking(self._fold_logs))], timeout=_SHUTDOWN_SECONDS
            )

    async def _serve_jobs(self) -> None:
        service = self._service
        while True:
            await asyncio.sleep(_JOB_POLL_SECONDS)
            try:
                jobs = await service.blocking(service.app.store.jobs.take, service.id) if service.keys else []
            except STORE_ERRORS:
                continue
            for job in jobs:
                service.threads.submit(self._replay, job)

    def _replay(self, job: Job) -> None:
        service, store = self._service, self._service.app.store
        try:
            wish = resending.Resend(**job.request)
            place = wish.session, urlsplit(store.frames.get(wish.frame).url).netloc
            result: Json = {"answers": resending.send(service.app, wish, service.keys[place], service.network)}
        except Exception as error:
            log.warning("A replay failed", exc_info=not isinstance(error, CtxproxyError))
            result = {"error": cause_of(error)}
        store.jobs.finish(job.id, result)

    async def _apply_retention(self) -> None:
        service, seen = self._service, 0
        while True:
            await asyncio.sleep(_RETENTION_POLL_SECONDS)
            if seen == service.traffic.model_calls:
                continue
            seen, started = service.traffic.model_calls, time.monotonic()
            try:
                await service.blocking(retention.collect_if_due, service.app)
            except STORE_ERRORS as error:
                log.warning("Retention failed: %s", error)
            # A store that cannot shrink below its cap must not keep the machine busy.
            await asyncio.sleep(10 * (time.monotonic() - started))

    async def _tidy_in_pauses(self) -> None:
        service, folded = self._service, 0
        while True:
            calls = service.traffic.model_calls
            await asyncio.sleep(_PAUSE_SECONDS)
            if folded != calls == service.traffic.model_calls:
                folded = calls
                await service.blocking(self._fold_logs)
                await service.blocking(release_memory)

    def _fold_logs(self) -> None:
        """Each can hold megabytes more than its database. Whatever stops this, the next call reports."""
        with suppress(*STORE_ERRORS):
            self._service.app.store.database.fold_log()
            self._service.app.files.db.fold_log()
