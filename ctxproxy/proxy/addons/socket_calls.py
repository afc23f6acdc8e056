"""Records calls made over a WebSocket, as Codex makes them."""

import json
from collections import deque
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from mitmproxy import ctx, http
from mitmproxy.websocket import WebSocketMessage

from ctxproxy.dialects.framing import parse
from ctxproxy.dialects.shapes import as_dict
from ctxproxy.proxy import limits
from ctxproxy.proxy.addons.large_messages import LargeMessage
from ctxproxy.proxy.addons.oversize import verdict_on_oversize
from ctxproxy.proxy.exchange import OVERTAKEN, Exchange
from ctxproxy.proxy.flows import facts
from ctxproxy.proxy.service import Service
from ctxproxy.recording import Call

_FINAL_HINTS = (b"response.completed", b"response.incomplete", b"response.failed", b'"error"')


class SocketCalls:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._waiting: WeakKeyDictionary[http.HTTPFlow, deque[Exchange]] = WeakKeyDictionary()
        self._muted: set[Exchange] = set()

    async def websocket_message(self, flow: http.HTTPFlow) -> None:
        call = known.call if (known := facts.get(flow)) else None
        if flow.websocket is None or known is None:
            return
        message = flow.websocket.messages[-1]
        # mitmproxy would keep every message for as long as the socket lives.
        del flow.websocket.messages[:-1]
        if call is None or message.injected:
            return
        if not message.from_client:
            await self._response(flow, call, message)
        elif b'"response.create"' in message.content:
            await self._request(flow, call, message)

    async def ctxproxy_large_message(self, message: LargeMessage) -> None:
        flow = message.flow
        call = known.call if (known := facts.get(flow)) else None
        if call and message.from_client:
            has_rules = self._service.app.store.markers.is_set(call.client.workspace)
            if reply := verdict_on_oversize(self._service, call, has_rules).reply:
                message.fate = "drop"
                _inject(flow, reply.messages)
        elif waiting := self._waiting.get(flow):
            # It may be the response's last message, so no later one can be taken for a part of that response.
            exchange = waiting.popleft()
            if exchange.status is None and not await exchange.response_may_start(200, ""):
                self._muted.add(exchange)
            if exchange.rewriter or exchange in self._muted:
                message.fate = "hang up"
            self._muted.discard(exchange)
            exchange.give_up_response(limits.too_large())
            await exchange.close("A message of the response was too large to record.")

    async def websocket_end(self, flow: http.HTTPFlow) -> None:
        for exchange in self._waiting.pop(flow, ()):
            self._muted.discard(exchange)
            await exchange.close("The connection closed before the response ended.")

    async def _request(self, flow: http.HTTPFlow, call: Call, message: WebSocketMessage) -> None:
        exchange = Exchange(self._service, call)
        verdict = await exchange.open(message.content)
        if verdict.reply:
            message.drop()
            _inject(flow, verdict.reply.messages)
            return
        if verdict.body is not None:
            message.content = _ascii(verdict.body)
        self._waiting.setdefault(flow, deque()).append(exchange)

    async def _response(self, flow: http.HTTPFlow, call: Call, message: WebSocketMessage) -> None:
        # The verdict on an interrupt may come after the response that it was meant for.
        if not (waiting := self._waiting.get(flow)) or b'"response.interrupt.failed"' in message.content[:200]:
            return
        exchange = waiting[0]
        is_final = any(hint in message.content for hint in _FINAL_HINTS) and call.dialect.is_final(message.content)
        status = _status(message.content) if is_final else 200
        if exchange.status is None and not await exchange.response_may_start(status, ""):
            self._muted.add(exchange)
            _inject(flow, call.dialect.refusal(call.endpoint, OVERTAKEN).messages)
        if exchange in self._muted:
            message.drop()
        passed = exchange.rewriter.message(message.content) if exchange.rewriter else [message.content]
        if len(exchange.received) > limits.LARGEST_BODY:
            exchange.give_up_response(limits.too_large())
        elif not message.dropped:
            exchange.received += b"".join(each.replace(b"\n", b" ") + b"\n" for each in passed)
        if is_final:
            self._muted.discard(waiting.popleft())
            await exchange.close()
        if exchange.rewriter:
            # Injected messages queue behind those that have arrived, so all go that way to keep their order.
            message.drop()
            _inject(flow, passed)


def _inject(flow: http.HTTPFlow, messages: Sequence[bytes]) -> None:
    for message in messages:
        ctx.master.commands.call("inject.websocket", flow, True, _ascii(message))


def _ascii(message: bytes) -> bytes:
    """mitmproxy cuts a message that it did not receive into frames at any byte, which would break a character."""
    event = None if message.isascii() else parse(message)
    return message if event is None else json.dumps(event, separators=(",", ":")).encode()


def _status(message: bytes) -> int:
    event = as_dict(parse(message))
    status = event.get("status") if event.get("type") == "error" else 200
    return status if isinstance(status, int) and 100 <= status < 600 else 400
