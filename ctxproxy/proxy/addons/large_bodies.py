"""mitmproxy's HTTP stream, changed to pass a body of any size in bounded memory."""

from collections import deque
from collections.abc import Sized

from mitmproxy.proxy import events, layer
from mitmproxy.proxy.layers import http
from mitmproxy.proxy.layers.http._base import HttpEvent
from mitmproxy.proxy.layers.http._events import RequestData, ResponseData
from mitmproxy.proxy.layers.http._http2 import Http2Client, Http2Server

from ctxproxy.proxy import limits
from ctxproxy.proxy.addons.backpressure import BYTES_BETWEEN_WAITS, sender_held, wait_for_receiver


class PacedStream(http.HttpStream):
    _unpaced_bytes = 0

    def check_body_size(self, request: bool) -> layer.CommandGenerator[bool]:
        if not request or len(self.request_body_buf) <= limits.LARGEST_BODY:
            return (yield from super().check_body_size(request))
        # mitmproxy would join what it holds, and copy the whole once more for each layer below.
        pieces = deque(filter(None, self.request_body_buf._chunks))
        self.request_body_buf.clear()
        self.flow.request.stream = True
        with sender_held(self.context.client, from_client=True):
            yield from self.start_request_stream()
            while pieces and self.client_state != self.state_errored:
                yield from self.state_stream_request_body(RequestData(self.stream_id, pieces.popleft()))
        return False

    def start_request_stream(self) -> layer.CommandGenerator[None]:
        with sender_held(self.context.client, from_client=True):
            yield from super().start_request_stream()

    def make_server_connection(self) -> layer.CommandGenerator[bool]:
        is_made = yield from super().make_server_connection()
        request = self.flow.request
        # HTTP/2 needs no length, and mitmproxy marks no end for an upstream that speaks only HTTP/1.
        if request.stream and self.context.server.alpn != b"h2" and "content-length" not in request.headers:
            request.headers.setdefault("transfer-encoding", "chunked")
        return is_made

    def state_stream_request_body(self, event: HttpEvent) -> layer.CommandGenerator[None]:
        yield from super().state_stream_request_body(event)
        if isinstance(event, RequestData) and self._is_time_to_wait(event.data):
            yield from self._wait(from_client=True)

    def state_stream_response_body(self, event: events.Event) -> layer.CommandGenerator[None]:
        yield from super().state_stream_response_body(event)
        if isinstance(event, ResponseData) and self._is_time_to_wait(event.data):
            yield from self._wait(from_client=False)

    def _is_time_to_wait(self, sent: bytes) -> bool:
        self._unpaced_bytes += len(sent)
        return self._unpaced_bytes > BYTES_BETWEEN_WAITS

    def _wait(self, *, from_client: bool) -> layer.CommandGenerator[None]:
        self._unpaced_bytes = 0
        yield from wait_for_receiver(
            self.context.client, from_client=from_client, backlog=lambda: self._behind_window(from_client)
        )

    def _behind_window(self, from_client: bool) -> Sized:
        """What an HTTP/2 receiver has not yet allowed to be sent."""
        receiver = self.context.server if from_client else self.context.client
        parent = self.context.layers[self.context.layers.index(self) - 1]
        assert isinstance(parent, http.HttpLayer)
        for each in parent.connections[receiver].context.layers if receiver.connected else ():
            if isinstance(each, Http2Client | Http2Server) and each.conn is receiver:
                own = each.our_stream_id.get(self.stream_id) if isinstance(each, Http2Client) else self.stream_id
                return each.h2_conn.stream_buffers.get(own or 0, ())
        return ()
