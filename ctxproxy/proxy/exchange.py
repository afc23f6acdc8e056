"""One request and its response, over any transport.

With no rule in force the request goes first, and is parsed, placed and snapshotted while the model thinks.
"""

import asyncio
from functools import partial

from ctxproxy import chat
from ctxproxy.dialects import CallRewriter
from ctxproxy.maintenance.repair import RewindsLost
from ctxproxy.proxy import limits
from ctxproxy.proxy.backstage import Backstage
from ctxproxy.proxy.encodings import Decoder
from ctxproxy.proxy.response_copy import ResponseCopy
from ctxproxy.proxy.service import UNRECORDED, Service, cause_of
from ctxproxy.recording import Call, HistoryUnknown, Recording, Verdict
from ctxproxy.recording.parsing import parse
from ctxproxy.recording.shortcuts import Recipe
from ctxproxy.state import rule_stamp

_KEPT_OF_UNREADABLE = 2**20
OVERTAKEN = "ctxproxy: a rewind came into force while this call was on its way. Send it again."


class Exchange:
    def __init__(self, service: Service, call: Call) -> None:
        self.service, self.call = service, call
        self.rewriter: CallRewriter | None = None
        self._copy = ResponseCopy(service)
        self.received = self._copy.received
        """The transport adds to it."""
        self._backstage: Backstage | None = None

    @property
    def status(self) -> int | None:
        return self._copy.status

    @property
    def content_type(self) -> str:
        return self._copy.content_type

    async def open(self, content: bytes, encoding: str = "") -> Verdict:
        self.service.traffic.model_calls += 1
        client, app = self.call.client, self.service.app
        has_rules = app.store.markers.is_set(client.workspace)
        try:
            content = Decoder(encoding).feed(content)
            limits.check_values(content)
        except limits.Unreadable as error:
            return self.failed(error, has_rules)
        if has_rules and not app.settings.guard:
            if guess := self.service.shortcuts.take(self.call, content, rule_stamp.read(app.settings.home)):
                self._record_behind(content, guess.recipe)
                return Verdict(guess.body if guess.recipe else None)
        elif not self._may_need_a_change(content):
            self._record_behind(content)
            return Verdict()
        try:
            recording, verdict = await self.service.blocking(self._decide, content)
        except HistoryUnknown:
            return Verdict(reply=self.call.dialect.resend_request(self.call.endpoint))
        except Exception as error:
            return self.failed(error, has_rules or app.store.markers.is_set(client.workspace))
        self.rewriter = verdict.rewriter
        if recording and verdict.reply is None:
            self._backstage = Backstage(self.service, self.call, recording)
        return verdict

    async def response_may_start(self, status: int, content_type: str) -> bool:
        """Waits for the snapshot, since the agent runs tools as soon as it sees them."""
        self._copy.status, self._copy.content_type = status, content_type
        if self._backstage:
            await self._backstage.wait_for_snapshot(may_call_tools=status < 400)
        return not (self._backstage and self._backstage.went_unspliced)

    def store_now(self, *, if_complete: bool) -> None:
        """Holds up the caller, so that the frame is on disk before the agent has the end of the response."""
        if self._backstage and (recording := self._backstage.recording):
            self._copy.store_now(recording, if_complete=if_complete)

    def give_up_response(self, error: limits.Unreadable) -> None:
        """The frame keeps the start of it, and counts as cut off."""
        self._copy.received = self.received[:_KEPT_OF_UNREADABLE]
        self.service.report_later(self.call.client.workspace, error, "A response went through unrecorded")

    def close(self, error: str | None = None) -> "asyncio.Task[None]":
        return self.service.spawn(self._close(error))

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

    def _may_need_a_change(self, content: bytes) -> bool:
        client, app = self.call.client, self.service.app
        # A conversation with rules may have been resumed here from another folder.
        may_have_rules = client.session or (not client.sessions and app.store.markers.any_set())
        return bool(may_have_rules or app.settings.guard or (app.settings.chat_commands and chat.may_be_in(content)))

    def _record_behind(self, content: bytes, recipe: Recipe | None = None) -> None:
        self._backstage = Backstage(self.service, self.call, None, partial(self._begin, content, recipe))

    def _decide(self, content: bytes) -> tuple[Recording | None, Verdict]:
        store = self.service.app.store
        store.database.connection  # noqa: B018 - opening a new store marks the rewinds that went with the old one
        if store.markers.is_lost(self.call.client.workspace):
            raise RewindsLost
        recording = self._begin(content)
        return recording, recording.verdict() if recording else Verdict()

    def _begin(self, content: bytes, recipe: Recipe | None = None) -> Recording | None:
        parsed = parse(self.call, content)
        # Measuring the bytes is slow, so that is done only to explain a refusal.
        if parsed is None or parsed.depth > limits.DEEPEST_NESTING:
            limits.check_nesting(content)
        return Recording(self.service.app, self.call, parsed, recipe) if parsed else None

    async def _close(self, error: str | None) -> None:
        if self._backstage and (recording := await self._backstage.end()):
            if recording.node.kind != "local":
                await asyncio.wrap_future(self._copy.store(recording, error))
            self.service.spawn(self._backstage.follow_up(recording))
