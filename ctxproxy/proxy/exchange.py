"""One request and its response, over any transport.

With no rule in force the request goes first, and is parsed, placed and snapshotted while the model thinks.
"""

import asyncio
import re
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from ctxproxy.actions import rule_stamp
from ctxproxy.actions.mending import RewindsLost
from ctxproxy.actions.observing import observe
from ctxproxy.actions.recording import Call, HistoryUnknown, Recording, Verdict, redaction
from ctxproxy.actions.recording.shortcuts import Guess
from ctxproxy.dialects import CallRewriter
from ctxproxy.proxy import limits
from ctxproxy.proxy.encodings import Decoder
from ctxproxy.proxy.service import UNRECORDED, Service, cause_of

_HEAD_START_SECONDS = 0.015
"""Recording competes for the interpreter, so it lets the request leave first."""
_USAGE_WAIT_SECONDS = 0.7
"""A bloat alert waits this long for the provider's own figures, and then goes out with an estimate."""
_LAST_CHUNK_WAIT_SECONDS = 1.0
_ADMISSION_WAIT_SECONDS = 5.0
"""However short the wait for the snapshot: a frame can be stored in time only once its request is."""
_QUEUED_SHARE = 0.05
_CHAT_WORD = re.compile(rb"log|bloat|help|yes|rewind|undo|redo|evict|fork")
OVERTAKEN = "ctxproxy: a rewind came into force while this call was on its way. Send it again."


class Exchange:
    def __init__(self, service: Service, call: Call) -> None:
        self.service, self.call = service, call
        self.status: int | None = None
        self.content_type = ""
        self.received = bytearray()
        self.rewriter: CallRewriter | None = None
        self._recording: Recording | None = None
        self._content = b""
        self._took_shortcut = False
        self._guess: Guess | None = None
        """What a shortcut has sent in place of the agent's bytes."""
        self._went_unspliced = False
        self._is_ready = False
        self._too_late: str | None = None
        """Set once the response has gone on without the snapshot."""
        self._responded = asyncio.Event()
        self._admitted = asyncio.Event()
        self._ended = asyncio.Event()
        self._preparation: asyncio.Task[None] | None = None
        self._stored: tuple[int, Future[None]] | None = None

    async def open(self, content: bytes, encoding: str = "") -> Verdict:
        self.service.traffic.model_calls += 1
        client, app = self.call.client, self.service.app
        has_rules = app.store.markers.is_set(client.workspace)
        try:
            content = Decoder(encoding).feed(content)
            limits.check_values(content)
        except limits.Unreadable as error:
            return self.failed(error, has_rules)
        self._content = content
        if has_rules and not app.settings.guard and (guess := self._by_shortcut(content)):
            self._took_shortcut = True
            self._guess = None if guess.body is content else guess
            self._preparation = self.service.spawn(self._record_behind(content))
            return Verdict(self._guess.body if self._guess else None)
        # A conversation with rules may have been resumed here from another folder.
        may_have_rules = has_rules or client.session or (not client.sessions and app.store.markers.any_set())
        if not (may_have_rules or app.settings.guard or (app.settings.chat_commands and _may_hold_command(content))):
            self._preparation = self.service.spawn(self._record_behind(content))
            return Verdict()
        try:
            verdict = await self.service.blocking(self._decide, content)
        except HistoryUnknown:
            return Verdict(reply=self.call.dialect.resend_request(self.call.endpoint))
        except Exception as error:
            self._recording = None
            return self.failed(error, has_rules or app.store.markers.is_set(client.workspace))
        self.rewriter = verdict.rewriter
        if verdict.reply is None:
            self._preparation = self.service.spawn(self._record_behind(None))
        return verdict

    async def response_may_start(self, status: int, content_type: str) -> bool:
        """Waits for the snapshot, since the agent runs tools as soon as it sees them."""
        self.status, self.content_type = status, content_type
        self._responded.set()
        if self._preparation is None:
            return True
        service, workspace = self.service, self.call.client.workspace
        snapshot = self._recording.snapshot if self._recording else None
        if self._is_ready and snapshot and not snapshot.needs_second_look:
            if status < 400:
                service.spawn(self._after_first_bytes(snapshot.start_tools))
            return True
        seconds = service.app.settings.snapshot_wait_seconds
        # Snapshots of one folder take turns, so this one cannot be ready before an overdue one.
        is_queued = workspace in service.overdue and not service.overdue[workspace].done()
        if not self._admitted.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._admitted.wait(), _ADMISSION_WAIT_SECONDS)
        await asyncio.wait([self._preparation], timeout=seconds * (_QUEUED_SHARE if is_queued else 1))
        if not self._is_ready and not self._preparation.done():
            self._too_late = f"The snapshot was not ready after {seconds:g} seconds."
            service.overdue[workspace] = self._preparation
        if (recording := self._recording) and recording.snapshot and not self._went_unspliced:
            starts = self._attempt(recording.snapshot.response_starts, self._too_late, status < 400)
            await asyncio.wait([service.spawn(starts)], timeout=max(seconds, _LAST_CHUNK_WAIT_SECONDS))
        return not self._went_unspliced

    def store_now(self, *, if_complete: bool) -> None:
        """Holds up the caller, so that the frame is on disk before the agent has the end of the response."""
        if self._recording and not (self._stored and self._stored[0] == len(self.received)):
            stored = self.service.threads.submit(self._store, bytes(self.received), None, if_complete, self._stored)
            self._stored = len(self.received) - if_complete, stored
            with suppress(TimeoutError):
                stored.result(_LAST_CHUNK_WAIT_SECONDS)

    def give_up_response(self, error: limits.Unreadable) -> None:
        self.service.report_later(self.call.client.workspace, error, "A response went through unrecorded")

    def close(self, error: str | None = None) -> "asyncio.Task[None]":
        self._responded.set()
        return self.service.spawn(self._close(error))

    def _by_shortcut(self, content: bytes) -> Guess | None:
        return self.service.shortcuts.take(self.call, content, rule_stamp.read(self.service.app.settings.home))

    def _keep_shortcut(self, recording: Recording) -> None:
        self.service.shortcuts.keep(self.call, recording.shortcut(self._content))
        self._content = b""

    async def _after_first_bytes(self, stage: Callable[[], None]) -> None:
        await asyncio.sleep(_HEAD_START_SECONDS)
        await self._attempt(stage)

    async def _close(self, error: str | None) -> None:
        if self._preparation is not None and self._recording is None:
            await self._preparation
        recording, self._preparation = self._recording, None
        if recording is None or self._ended.is_set():
            return
        self._ended.set()
        is_stored = self._stored and self._stored[1].done() and recording.node.outcome == "complete"
        if (
            not (is_stored and self._stored and self._stored[0] >= len(self.received) - 1)
            and recording.node.kind != "local"
        ):
            await self.service.blocking(self._store, bytes(self.received), error, False, self._stored)
        self.service.spawn(self._afterwards(recording))

    async def _afterwards(self, recording: Recording) -> None:
        if recording.admission.is_chained and not self._went_unspliced:
            await self._attempt(self._keep_shortcut, recording)
        # The agent's next call may be on its way through right now.
        await asyncio.sleep(_HEAD_START_SECONDS)
        await self._attempt(recording.review)
        app, workspace = self.service.app, self.call.client.workspace
        if recording.ends_turn and app.folder(workspace).watching:
            # A watcher can miss a change. Nobody waits now, so the whole folder is checked.
            await self._attempt(lambda: observe(app, workspace, full=True), on_files=True)

    async def _record_behind(self, content: bytes | None) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._responded.wait(), _HEAD_START_SECONDS)
        if content is not None:
            await self._attempt(self._begin_behind, content)
        self._admitted.set()
        if self._recording and not self._went_unspliced:
            await self._attempt(self._weigh, self._recording)
            await self._attempt(self._take_snapshot, self._recording, on_files=True)
            self.service.spawn(self._alert_in_time(self._recording))
            if not self._recording.admission.is_chained:
                self.service.spawn(self._attempt(self._keep_shortcut, self._recording))

    async def _alert_in_time(self, recording: Recording) -> None:
        try:
            await asyncio.wait_for(self._ended.wait(), _USAGE_WAIT_SECONDS)
        except TimeoutError:
            await self._attempt(recording.raise_bloat_alerts)

    def _begin_behind(self, content: bytes) -> None:
        if not self._took_shortcut:
            limits.check_nesting(content)
        try:
            self._recording = Recording.begin(self.service.app, self.call, content, self._guess)
        except HistoryUnknown:
            self._went_unspliced = True
        else:
            self._went_unspliced = bool(self._recording and self._recording.intervenes)

    def _decide(self, content: bytes) -> Verdict:
        store = self.service.app.store
        store.database.connection  # noqa: B018 - opening a new store marks the rewinds that went with the old one
        if store.markers.is_lost(self.call.client.workspace):
            raise RewindsLost
        try:
            self._recording = Recording.begin(self.service.app, self.call, content)
        finally:
            # The call is waiting, so the nesting is measured only to explain a failure.
            if self._recording is None:
                limits.check_nesting(content)
        return self._recording.verdict() if self._recording else Verdict()

    def _weigh(self, recording: Recording) -> None:
        recording.weigh_request()
        if recording.node.session and recording.node.kind == "main":
            self.service.hold_key(recording.node.session, self.call)

    def _take_snapshot(self, recording: Recording) -> None:
        if self._too_late and recording.snapshot:
            recording.snapshot.give_up(self._too_late)
        recording.take_snapshot()
        self._is_ready = True

    def _store(
        self, content: bytes, error: str | None, if_complete: bool, after: tuple[int, Future[None]] | None
    ) -> None:
        assert self._recording
        call = self.call
        if after:
            after[1].result()
        try:
            limits.check_values(content)
            error = (
                error and redaction.without_credentials(error.encode(errors="replace"), call.url, call.headers).decode()
            )
            answer = self._recording.fold(self.status, self.content_type, content) if self.status else None
            if not if_complete or (answer and answer.complete):
                self._recording.finish(self.status, answer, error)
        except Exception as failure:
            self.service.report(call.client.workspace, failure)

    async def _attempt(self, stage: Callable[..., Any], *arguments: Any, on_files: bool = False) -> None:
        """Recording never breaks the agent."""

        def guarded() -> None:
            try:
                stage(*arguments)
            except Exception as error:
                self.service.report(self.call.client.workspace, error)

        threads = self.service.snapshot_threads if on_files else self.service.threads
        await asyncio.get_running_loop().run_in_executor(threads, guarded)

    def failed(self, error: Exception, has_rules: bool) -> Verdict:
        """A rewind never fails silently, even at the price of the call."""
        self.service.report_later(self.call.client.workspace, error, "A call was refused" if has_rules else UNRECORDED)
        if not has_rules:
            return Verdict()
        message = (
            f"ctxproxy did not send this call, because a rewind may apply to it and could not be checked:"
            f" {cause_of(error)} To go on with the dropped turns back in, run the agent without ctxproxy."
        )
        return Verdict(reply=self.call.dialect.refusal(self.call.endpoint, message))


def _may_hold_command(content: bytes) -> bool:
    at = content.find(b"ctx ")
    while at >= 0 and not _CHAT_WORD.match(content, at + 4):
        at = content.find(b"ctx ", at + 4)
    return at >= 0
