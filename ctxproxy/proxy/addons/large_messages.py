"""mitmproxy's WebSocket layer, changed to hold no more of a message than may be recorded."""

import codecs
from array import array
from collections.abc import Generator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, cast

from mitmproxy import http
from mitmproxy.proxy import commands, events, layer
from mitmproxy.proxy.layers import websocket
from wsproto.connection import ConnectionState, ConnectionType
from wsproto.events import BytesMessage, Event, Message, TextMessage
from wsproto.extensions import Extension

from ctxproxy.proxy import limits
from ctxproxy.proxy.addons.backpressure import BYTES_BETWEEN_WAITS, sender_held, wait_for_receiver

_INPUT_STEP = 2**14
"""Compressed, a piece this small swells to 17 MB at most."""


@dataclass
class LargeMessage:
    """No `websocket_message` hook sees it. An addon may change its fate."""

    flow: http.HTTPFlow
    from_client: bool
    fate: Literal["pass", "drop", "hang up"] = "pass"


@dataclass
class CtxproxyLargeMessageHook(commands.StartHook):
    message: LargeMessage


class BoundedConnection(websocket.WebsocketConnection):
    """Gives mitmproxy only whole messages. It would copy all that it has of a frame again for each piece."""

    def __init__(self, side: ConnectionType, extensions: list[Extension], **options: Any) -> None:
        super().__init__(side, extensions, **options)
        self.is_compressed = bool(extensions)
        self.held = bytearray()
        self.large: LargeMessage | None = None
        self.latest: Message[Any] | None = None
        """The last piece in `held`, if that is part of a message past the limit."""
        self.text = codecs.getincrementaldecoder("utf-8")()
        self._frame_ends = array("L")

    def events(self) -> Generator[Event, None, None]:
        """Stops early at a piece of a message past the limit, which the layer must take before it asks again."""
        # Injected messages, which must not mix with one that is still arriving.
        while self._events:
            yield self._events.popleft()
        for event in super().events():
            if not isinstance(event, Message) or (event.message_finished and not (self.held or self.large)):
                yield event
                continue
            self.held += event.data.encode() if isinstance(event.data, str) else event.data
            if self.large or len(self.held) > limits.LARGEST_BODY:
                # Receivers limit the number of frames in a message, so those sent on are large.
                if event.message_finished or len(self.held) >= BYTES_BETWEEN_WAITS:
                    self.latest, self._frame_ends = event, array("L")
                    return
            elif event.message_finished:
                self.frame_buf = self._take_frames()
                yield type(event)(data=event.data[:0])
            elif event.frame_finished and event.data:
                self._frame_ends.append(len(self.held))

    def _take_frames(self) -> list[bytes]:
        whole, ends = memoryview(self.held), [0, *self._frame_ends, len(self.held)]
        self.held, self._frame_ends = bytearray(), array("L")
        return [bytes(whole[start:end]) for start, end in pairwise(ends)]


class BoundedLayer(websocket.WebsocketLayer):
    def relay_messages(self, event: events.Event) -> layer.CommandGenerator[None]:
        if not isinstance(event, events.DataReceived):
            yield from super().relay_messages(event)
            return
        from_client = event.connection is self.context.client
        source = cast(BoundedConnection, self.client_ws if from_client else self.server_ws)
        step = _INPUT_STEP if source.is_compressed else len(event.data) or 1
        for start in range(0, len(event.data), step):
            data = event.data[start : start + step]
            while self.flow.live:
                yield from super().relay_messages(events.DataReceived(event.connection, data))
                if source.latest is None:
                    break
                with sender_held(self.context.client, from_client=from_client):
                    yield from self._relay_held(source, source.latest, from_client)
                data = b""

    def _relay_held(
        self, source: BoundedConnection, latest: Message[Any], from_client: bool
    ) -> layer.CommandGenerator[None]:
        if source.large is None:
            source.large = LargeMessage(self.flow, from_client)
            yield CtxproxyLargeMessageHook(source.large)
        held, fate = source.held, source.large.fate
        source.held, source.latest = bytearray(), None
        if latest.message_finished and fate != "hang up":
            source.large = None
        if fate == "hang up" and self.context.server.connected:
            yield commands.CloseConnection(self.context.server)
        receiver = self.server_ws if from_client else self.client_ws
        if fate != "pass" or receiver.state is not ConnectionState.OPEN:
            return
        for start in range(0, len(held) or 1, BYTES_BETWEEN_WAITS):
            piece = held[start : start + BYTES_BETWEEN_WAITS]
            is_last = latest.message_finished and start + len(piece) == len(held)
            if isinstance(latest, TextMessage):
                yield receiver.send2(TextMessage(source.text.decode(piece), message_finished=is_last))
            else:
                yield receiver.send2(BytesMessage(bytes(piece), message_finished=is_last))
            if len(piece) == BYTES_BETWEEN_WAITS:
                yield from wait_for_receiver(self.context.client, from_client=from_client)
