"""The stages of recording that run while the model thinks, and after its response."""

import asyncio
import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ctxproxy.authorship.observing import observe
from ctxproxy.proxy.response_copy import LAST_CHUNK_WAIT_SECONDS
from ctxproxy.proxy.service import Service
from ctxproxy.recording import Call, HistoryUnknown, Recording

_HEAD_START_SECONDS = 0.015
"""Recording competes for the interpreter, so it lets the request leave first."""
_USAGE_WAIT_SECONDS = 0.7
"""A bloat alert waits this long for the provider's own figures, and then goes out with an estimate."""
_ADMISSION_WAIT_SECONDS = 5.0
"""However short the wait for the snapshot: a frame can be stored in time only once its request is."""
_SILENT_SECONDS = 2.0
_QUEUED_SHARE = 0.05

Begin = Callable[[], Recording | None]


class Backstage:
    """It takes a recording that has begun, or for a call that has already left, the way to begin one."""

    def __init__(self, service: Service, call: Call, recording: Recording | None, begin: Begin | None = None) -> None:
        self._service, self._call = service, call
        self.recording = recording
        self.went_unspliced = False
        """The call has left without a change that it needed."""
        self._is_ready = False
        self._too_late: str | None = None
        """Set once the response has gone on without the snapshot."""
        self._responded = asyncio.Event()
        self._admitted = asyncio.Event()
        self._ended = asyncio.Event()
        self._preparation = service.spawn(self._prepare(begin))

    async def wait_for_snapshot(self, *, may_call_tools: bool) -> None:
        self._responded.set()
        service, workspace = self._service, self._call.client.workspace
        snapshot = self.recording.snapshot if self.recording else None
        if self._is_ready and snapshot and not snapshot.needs_second_look:
            if may_call_tools:
                snapshot.tools.response_passes()
                service.spawn(self._after_first_bytes(snapshot.tools.start))
            return
        seconds = service.app.settings.snapshot_wait_seconds
        # Snapshots of one folder take turns, so this one cannot be ready before an overdue one.
        is_queued = workspace in service.overdue and not service.overdue[workspace].done()
        if not self._admitted.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._admitted.wait(), _ADMISSION_WAIT_SECONDS)
        if may_call_tools and self.recording and self.recording.snapshot and workspace not in service.snapshotted:
            # Whatever the setting says: without a first snapshot, there is nothing to go back to.
            seconds = math.inf
        await self._wait_for(self._preparation, seconds * (_QUEUED_SHARE if is_queued else 1))
        if not self._is_ready and not self._preparation.done():
            self._too_late = f"The snapshot was not ready after {seconds:g} seconds."
            service.overdue[workspace] = self._preparation
        if (recording := self.recording) and recording.snapshot and not self.went_unspliced:
            starts = self._attempt(recording.snapshot.response_starts, self._too_late, may_call_tools)
            await self._wait_for(service.spawn(starts), max(seconds, LAST_CHUNK_WAIT_SECONDS))

    async def _wait_for(self, work: "asyncio.Future[Any]", seconds: float) -> None:
        """The agent shows only that the model is slow, so a long wait is explained."""
        await asyncio.wait([work], timeout=min(seconds, _SILENT_SECONDS))
        if not work.done() and seconds > _SILENT_SECONDS:
            self._service.spawn(self._service.blocking(self._service.tell_of_wait, self._call.client))
            await asyncio.wait([work], timeout=None if seconds == math.inf else seconds - _SILENT_SECONDS)

    async def end(self) -> Recording | None:
        """The recording to finish. None if there is none, and from the second time on."""
        self._responded.set()
        await self._admitted.wait()
        if self._ended.is_set():
            return None
        self._ended.set()
        return self.recording

    async def follow_up(self, recording: Recording) -> None:
        """Once the response is stored."""
        if recording.admission.is_chained and not self.went_unspliced:
            await self._attempt(self._keep_shortcut, recording)
        await self._after_first_bytes(recording.review)
        app, workspace = self._service.app, self._call.client.workspace
        if recording.ends_turn and app.folder(workspace).watching:
            # A watcher can miss a change. Nobody waits now, so the whole folder is checked.
            await self._attempt(lambda: observe(app, workspace, full=True), on_files=True)

    async def _prepare(self, begin: Begin | None) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._responded.wait(), _HEAD_START_SECONDS)
        if begin:
            await self._attempt(self._begin, begin)
        self._admitted.set()
        if (recording := self.recording) and not self.went_unspliced:
            await self._attempt(self._weigh, recording)
            await self._attempt(self._take_snapshot, recording, on_files=True)
            self._service.spawn(self._alert_in_time(recording))
            if not recording.admission.is_chained:
                self._service.spawn(self._attempt(self._keep_shortcut, recording))

    def _begin(self, begin: Begin) -> None:
        try:
            self.recording = begin()
        except HistoryUnknown:
            self.went_unspliced = True
        else:
            self.went_unspliced = bool(self.recording and self.recording.admission.left_wrong)

    def _weigh(self, recording: Recording) -> None:
        recording.weigh_request()
        if recording.node.session and recording.node.kind == "main":
            self._service.hold_key(recording.node.session, self._call)

    def _take_snapshot(self, recording: Recording) -> None:
        if self._too_late and recording.snapshot:
            recording.snapshot.give_up(self._too_late)
        recording.take_snapshot()
        if recording.snapshot:
            self._service.snapshotted.add(self._call.client.workspace)
        self._is_ready = True

    def _keep_shortcut(self, recording: Recording) -> None:
        self._service.shortcuts.keep(self._call, recording.shortcut())

    async def _alert_in_time(self, recording: Recording) -> None:
        try:
            await asyncio.wait_for(self._ended.wait(), _USAGE_WAIT_SECONDS)
        except TimeoutError:
            await self._attempt(recording.raise_bloat_alerts)

    async def _after_first_bytes(self, stage: Callable[[], None]) -> None:
        """The start of a response, or the agent's next call, may be on its way through right now."""
        await asyncio.sleep(_HEAD_START_SECONDS)
        await self._attempt(stage)

    async def _attempt(self, stage: Callable[..., Any], *arguments: Any, on_files: bool = False) -> None:
        """Recording never breaks the agent."""

        def guarded() -> None:
            try:
                stage(*arguments)
            except Exception as error:
                self._service.report(self._call.client.workspace, error)

        threads = self._service.snapshot_threads if on_files else self._service.threads
        await asyncio.get_running_loop().run_in_executor(threads, guarded)
