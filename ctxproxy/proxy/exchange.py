"""One request and its response, over any transport.

With no rule in force the request goes first, and is parsed, placed and snapshotted while the model thinks.
"""

import asyncio
import re
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from ctxproxy.actions.observing import observe
from ctxproxy.actions.recording import Call, HistoryUnknown, Recording, Verdict
from ctxproxy.dialects import CallRewriter
from ctxproxy.errors import CtxproxyError
from ctxproxy.proxy.encodings import Decoder, Undecodable
from ctxproxy.proxy.service import Service, cause_of

_HEAD_START_SECONDS = 0.02
"""Recording competes for the interpreter, so it lets the request leave first."""
_USAGE_WAIT_SECONDS = 0.7
"""A bloat alert waits this long for the provider's own figures, and then goes out with an estimate."""
_LAST_CHUNK_WAIT_SECONDS = 1.0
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
        self._went_unspliced = False
        self._is_ready = False
        self._responded = asyncio.Event()
        self._ended = asyncio.Event()
        self._preparation: asyncio.Task[None] | None = None
        self._stored: tuple[int, Future[None]] | None = None

    async def open(self, content: bytes, encoding: str = "") -> Verdict:
        self.service.traffic.model_calls += 1
        client, app = self.call.client, self.service.app
        has_rules = app.store.markers.is_set(client.workspace)
        try:
            content = Decoder(encoding).feed(content)
        except Undecodable as error:
            return await self._failed(CtxproxyError(f"ctxproxy cannot read its body, since {error}."), has_rules)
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
            return await self._failed(error, has_rules or app.store.markers.is_set(client.workspace))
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
        seconds = self.service.app.settings.snapshot_wait_seconds
        await asyncio.wait([self._preparation], timeout=seconds)
        recording = self._recording
        if recording and recording.snapshot and not self._went_unspliced:
            late = None if self._is_ready else f"The snapshot was not ready after {seconds:g} seconds."
            await self._attempt(recording.snapshot.response_starts, late, status < 400)
        return not self._went_unspliced

    def store_now(self, *, if_complete: bool) -> None:
        """Holds up the caller, so that the frame is on disk before the agent has the end of the response."""
        if self._recording and not (self._stored and self._stored[0] == len(self.received)):
            stored = self.service.threads.submit(self._store, bytes(self.received), None, if_complete, self._stored)
            self._stored = len(self.received) - if_complete, stored
            with suppress(TimeoutError):
                stored.result(_LAST_CHUNK_WAIT_SECONDS)

    def close(self, error: str | None = None) -> "asyncio.Task[None]":
        self._responded.set()
        return self.service.spawn(self._close(error))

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
        await self._attempt(recording.review)
        app, workspace = self.service.app, self.call.client.workspace
        if recording.ends_turn and app.folder(workspace).watching:
            # A watcher can miss a change. Nobody waits now, so the whole folder is checked.
            await self._attempt(lambda: observe(app, workspace, full=True))

    async def _record_behind(self, content: bytes | None) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._responded.wait(), _HEAD_START_SECONDS)
        if content is not None:
            await self._attempt(self._begin, content)
            self._went_unspliced = bool(self._recording and self._recording.intervenes)
        if self._recording and not self._went_unspliced:
            await self._attempt(self._prepare, self._recording)
            self.service.spawn(self._alert_in_time(self._recording))

    async def _alert_in_time(self, recording: Recording) -> None:
        try:
            await asyncio.wait_for(self._ended.wait(), _USAGE_WAIT_SECONDS)
        except TimeoutError:
            await self._attempt(recording.raise_bloat_alerts)

    def _begin(self, content: bytes) -> None:
        self._recording = Recording.begin(self.service.app, self.call, content)

    def _decide(self, content: bytes) -> Verdict:
        self._begin(content)
        return self._recording.verdict() if self._recording else Verdict()

    def _prepare(self, recording: Recording) -> None:
        recording.weigh_request()
        if recording.node.session and recording.node.kind == "main":
            self.service.hold_key(recording.node.session, self.call)
        recording.take_snapshot()
        self._is_ready = True

    def _store(
        self, content: bytes, error: str | None, if_complete: bool, after: tuple[int, Future[None]] | None
    ) -> None:
        assert self._recording
        if after:
            after[1].result()
        try:
            answer = self._recording.fold(self.status, self.content_type, content) if self.status else None
            if not if_complete or (answer and answer.complete):
                self._recording.finish(self.status, answer, error)
        except Exception as failure:
            self.service.report(self.call.client.workspace, failure)

    async def _attempt(self, stage: Callable[..., Any], *arguments: Any) -> None:
        """Recording never breaks the agent."""

        def guarded() -> None:
            try:
                stage(*arguments)
            except Exception as error:
                self.service.report(self.call.client.workspace, error)

        await self.service.blocking(guarded)

    async def _failed(self, error: Exception, has_rules: bool) -> Verdict:
        """A rewind never fails silently, even at the price of the call."""
        consequence = "A call was refused" if has_rules else "A call went through unrecorded"
        self.service.spawn(self.service.blocking(self.service.report, self.call.client.workspace, error, consequence))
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
