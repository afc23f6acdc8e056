"""Records calls made over HTTP."""

import time
from collections.abc import Iterator
from weakref import WeakKeyDictionary

from mitmproxy import http

from ctxproxy.proxy.encodings import Decoder
from ctxproxy.proxy.exchange import Exchange
from ctxproxy.proxy.flows import facts
from ctxproxy.proxy.limits import Unreadable
from ctxproxy.proxy.service import Service

_LAST_EVENTS = (b"message_stop", b"[DONE]", b"response.completed", b"finishReason")
_EVENT_ENDS = (b"\n\n", b"\r\n\r\n")
_SILENCE_SECONDS = 10.0
_SIGN_OF_LIFE = b": waiting\n\n"


class HttpCalls:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._open: WeakKeyDictionary[http.HTTPFlow, Exchange] = WeakKeyDictionary()

    async def request(self, flow: http.HTTPFlow) -> None:
        call = known.call if (known := facts.get(flow)) else None
        if call is None or call.method == "WS" or flow.response or flow.request.stream:
            return
        exchange, request = Exchange(self._service, call), flow.request
        verdict = await exchange.open(request.raw_content or b"", request.headers.get("content-encoding", ""))
        if reply := verdict.reply:
            flow.response = http.Response.make(reply.status, reply.content, reply.headers)
            return
        if verdict.body is not None:
            # It is compressed again if it came compressed.
            request.content = verdict.body
        if verdict.rewriter:
            request.headers["accept-encoding"] = "identity"
        self._open[flow] = exchange

    async def responseheaders(self, flow: http.HTTPFlow) -> None:
        exchange, response = self._open.get(flow), flow.response
        if exchange is None or response is None:
            return
        if await exchange.response_may_start(response.status_code, response.headers.get("content-type", "")):
            response.stream = _Tap(exchange, response)
        elif flow.killable:
            # The agent tries again, and that call is spliced.
            flow.kill()

    async def response(self, flow: http.HTTPFlow) -> None:
        if exchange := self._open.pop(flow, None):
            await exchange.close()

    async def error(self, flow: http.HTTPFlow) -> None:
        if exchange := self._open.pop(flow, None):
            await exchange.close(flow.error.msg if flow.error else None)


class _Tap:
    """Passes each chunk on as it is, and keeps a copy."""

    def __init__(self, exchange: Exchange, response: http.Response) -> None:
        self._exchange = exchange
        self._decoder: Decoder | None = Decoder(response.headers.get("content-encoding", ""))
        length = response.headers.get("content-length", "")
        self._remaining = int(length) if length.isdecimal() and not exchange.rewriter else -1
        self._searched = 0
        self._rewriter = exchange.rewriter if response.status_code < 300 else None
        if self._rewriter:
            _make_length_open(response)
        # Google's SDK takes a comment for an error, and its calls arrive whole anyway.
        is_sse = "event-stream" in exchange.content_type
        self._takes_comments = self._rewriter and is_sse and exchange.call.dialect.name != "gemini"
        self._last_passed = time.monotonic()

    def __call__(self, chunk: bytes) -> Iterator[bytes]:
        """mitmproxy sends each piece before it asks for the next. None is empty, which would end the response."""
        passed = self._passed(chunk)
        if self._takes_comments and chunk:
            passed = self._or_sign_of_life(passed)
        is_last = not chunk or self._remaining == 0
        if self._decoder and (is_last or self._holds_last_event()):
            # Only the last event waits for the store.
            if cut := max(passed.rfind(end, 0, -1) + len(end) if end in passed[:-1] else 0 for end in _EVENT_ENDS):
                yield passed[:cut]
                passed = passed[cut:]
            self._exchange.store_now(if_complete=not is_last)
        if passed:
            yield passed

    def _holds_last_event(self) -> bool:
        """Agents act on that, without waiting for the stream to close."""
        received = self._exchange.received
        if not received.endswith(_EVENT_ENDS):
            return False
        start, self._searched = self._searched, len(received)
        return any(received.find(marker, start) >= 0 for marker in _LAST_EVENTS)

    def _or_sign_of_life(self, passed: bytes) -> bytes:
        """A tool call is held back until it is whole, which may take longer than the agent waits in silence."""
        received, now = self._exchange.received, time.monotonic()
        if (
            not passed
            and now - self._last_passed >= _SILENCE_SECONDS
            and (not received or received.endswith(_EVENT_ENDS))
        ):
            passed = _SIGN_OF_LIFE
        if passed:
            self._last_passed = now
        return passed

    def _passed(self, chunk: bytes) -> bytes:
        exchange = self._exchange
        if self._decoder is None:
            return b"" if self._rewriter else chunk
        try:
            content = self._decoder.feed(chunk)
        except Unreadable as error:
            self._decoder = None
            exchange.give_up_response(error)
            return b"" if self._rewriter else chunk
        self._remaining -= len(chunk)
        if self._rewriter:
            chunk = content = self._rewriter.feed(content) if chunk else self._rewriter.close()
        exchange.received += content
        return chunk


def _make_length_open(response: http.Response) -> None:
    """A rewritten response goes out plain, and at a length that is not known beforehand."""
    response.headers.pop("content-encoding", None)
    if response.headers.pop("content-length", None) is not None and response.is_http11:
        response.headers["transfer-encoding"] = "chunked"
