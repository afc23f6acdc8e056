"""Carries calls made over a WebSocket, as Codex makes them, to and from the recorder."""

import json
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from mitmproxy import ctx, http
from mitmproxy.websocket import WebSocketMessage

from ctxproxy.dialects.framing import parse
from ctxproxy.dialects.shapes import as_dict
from ctxproxy.proxy.exchange import Exchange
from ctxproxy.proxy.flows import Traffic, call_of, facts
from ctxproxy.proxy.recorder import Recorder
from ctxproxy.recording import Call

_FINAL_HINTS = (b"response.completed", b"response.incomplete", b"response.failed", b'"error"')
_OVERTAKEN = "ctxproxy: a rewind came into force while this call was on its way. Send it again."


@dataclass
class _Socket:
    waiting: deque[Exchange] = field(default_factory=deque)
    """The calls whose responses have not ended, oldest first."""
    injected: deque[bytes] = field(default_factory=deque)
    """Our messages to the agent that mitmproxy has yet to send."""
    partial: bytes = b""
    """The start of upstream's next message, where one of ours came in between."""


class SocketCalls:
    def __init__(self, recorder: Recorder, traffic: Traffic) -> None:
        self._recorder, self._traffic = recorder, traffic
        self._sockets: WeakKeyDictionary[http.HTTPFlow, _Socket] = WeakKeyDictionary()

    async def websocket_message(self, flow: http.HTTPFlow) -> None:
        if flow.websocket is None or flow not in facts:
            return
        message = flow.websocket.messages[-1]
        # mitmproxy would keep every message for as long as the socket lives.
        del flow.websocket.messages[:-1]
        if (call := call_of(flow)) is None:
            return
        socket = self._sockets.setdefault(flow, _Socket())
        if not message.from_client:
            _untangle(socket, message)
            if not message.injected:
                _inject(flow, socket, await _response(socket, call, message))
        elif not message.injected and b'"response.create"' in message.content:
            _inject(flow, socket, await self._request(socket, call, message))

    async def websocket_end(self, flow: http.HTTPFlow) -> None:
        for exchange in self._sockets.pop(flow, _Socket()).waiting:
            await exchange.response_ends("The connection closed before the response ended.")

    async def _request(self, socket: _Socket, call: Call, message: WebSocketMessage) -> Sequence[bytes]:
        """Returns the proxy's own reply, if it has one."""
        self._traffic.model_calls += 1
        exchange = self._recorder.start(call, message.content)
        verdict = await exchange.verdict
        if verdict.reply:
            message.drop()
            return verdict.reply.messages
        if verdict.body is not None:
            message.content = _ascii(verdict.body)
        socket.waiting.append(exchange)
        return ()


async def _response(socket: _Socket, call: Call, message: WebSocketMessage) -> Sequence[bytes]:
    """Returns what the agent gets in place of the message, if that is dropped."""
    content = message.content
    # The answer to an interrupt may come after the response that it was meant for.
    if not socket.waiting or b'"response.interrupt.failed"' in content[:200]:
        return ()
    exchange, passed = socket.waiting[0], [content]
    is_first, rewriter = not exchange.status.done(), exchange.verdict.result().rewriter
    is_final = any(hint in content for hint in _FINAL_HINTS) and call.dialect.is_final(content)
    if await exchange.response_starts(_status(content) if is_final else 200):
        if rewriter:
            # Injected messages queue behind those that have arrived, so all go that way to keep their order.
            message.drop()
            passed = rewriter.message(content)
        exchange.copy(b"".join(each.replace(b"\n", b" ") + b"\n" for each in passed))
    else:
        message.drop()
        passed = list(call.dialect.refusal(call.endpoint, _OVERTAKEN).messages) if is_first else []
    if is_final:
        await socket.waiting.popleft().response_ends()
    return passed if message.dropped else ()


def _inject(flow: http.HTTPFlow, socket: _Socket, messages: Sequence[bytes]) -> None:
    for message in map(_ascii, messages):
        socket.injected.append(message)
        ctx.master.commands.call("inject.websocket", flow, True, message)


def _untangle(socket: _Socket, message: WebSocketMessage) -> None:
    """mitmproxy puts whatever has arrived of upstream's next message in front of an injected one."""
    if message.injected and socket.injected and message.content.endswith(socket.injected[0]):
        ours = socket.injected.popleft()
        socket.partial += message.content.removesuffix(ours)
        message.content = ours
    elif not message.injected and socket.partial:
        message.content, socket.partial = _ascii(socket.partial + message.content), b""


def _ascii(message: bytes) -> bytes:
    """mitmproxy cuts a message that it did not receive into frames at any byte, which would break a character."""
    event = None if message.isascii() else parse(message)
    return message if event is None else json.dumps(event, separators=(",", ":")).encode()


def _status(message: bytes) -> int:
    event = as_dict(parse(message))
    status = event.get("status") if event.get("type") == "error" else 200
    return status if isinstance(status, int) and 100 <= status < 600 else 400
