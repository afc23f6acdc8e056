"""Calls too large to hold in memory.

mitmproxy sends such a body on as it arrives, and asks no addon first. So a call that may turn out that large, and that
a rewind may apply to, is addressed to a drain of our own until all of it is here.
"""

import asyncio
from contextlib import suppress
from weakref import WeakKeyDictionary

from mitmproxy import connection, http

from ctxproxy.proxy import limits
from ctxproxy.proxy.exchange import Exchange
from ctxproxy.proxy.flows import facts, may_be_oversize
from ctxproxy.proxy.service import Service
from ctxproxy.recording import Call, Verdict


class Oversize:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._drain: asyncio.Server | None = None
        self._diverted: WeakKeyDictionary[http.HTTPFlow, tuple[str, str, int, connection.Server]] = WeakKeyDictionary()

    async def requestheaders(self, flow: http.HTTPFlow) -> None:
        known, request = facts.get(flow), flow.request
        if not (known and known.call and may_be_oversize(request)) or flow.response:
            return
        if self._service.app.store.markers.is_set(known.client.workspace):
            self._drain = self._drain or await asyncio.start_server(_discard, "127.0.0.1", 0)
            self._diverted[flow] = request.scheme, request.host, request.port, flow.server_conn
            _address(
                flow, "http", "127.0.0.1", self._drain.sockets[0].getsockname()[1], connection.Server(address=None)
            )

    def request(self, flow: http.HTTPFlow) -> None:
        if not flow.request.stream and (destination := self._diverted.pop(flow, None)):
            _address(flow, *destination)

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        if flow.response and flow in self._diverted:
            flow.response.stream = False

    def response(self, flow: http.HTTPFlow) -> None:
        call = known.call if (known := facts.get(flow)) else None
        if call and flow.request.stream:
            verdict = verdict_on_oversize(self._service, call, flow in self._diverted)
            if reply := verdict.reply:
                flow.response = http.Response.make(reply.status, reply.content, reply.headers)

    def done(self) -> None:
        if self._drain:
            self._drain.close()


def verdict_on_oversize(service: Service, call: Call, has_rules: bool) -> Verdict:
    service.traffic.model_calls += 1
    return Exchange(service, call).failed(limits.too_large(), has_rules)


def _address(flow: http.HTTPFlow, scheme: str, host: str, port: int, server: connection.Server) -> None:
    """Leaves the Host header as it is."""
    flow.request.scheme, flow.server_conn = scheme, server
    flow.request.data.host, flow.request.data.port = host, port


async def _discard(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError, asyncio.CancelledError):
        await reader.read(1)
        writer.write(b"HTTP/1.1 400 Bad Request\r\ncontent-length: 0\r\nconnection: close\r\n\r\n")
        while await reader.read(2**20):
            pass
    writer.close()
