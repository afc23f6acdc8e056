"""Making a fast sender wait for a slow receiver.

mitmproxy does that only between two HTTP/1 peers while no hook runs. Otherwise it reads on, and queues without limit.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Sized
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from mitmproxy import connection, ctx
from mitmproxy.proxy import commands, layer
from mitmproxy.proxy.server import ConnectionHandler

BYTES_BETWEEN_WAITS = 2**21
_POLL_SECONDS = 0.002


@dataclass
class _Wait:
    handler: ConnectionHandler
    backlog: Callable[[], Sized]


@dataclass
class CtxproxyWaitHook(commands.StartHook):
    """A layer can wait only for a hook."""

    wait: _Wait


class Backpressure:
    async def ctxproxy_wait(self, wait: _Wait) -> None:
        await wait.handler.drain_writers()
        while wait.backlog() and wait.handler.client.connected:
            await asyncio.sleep(_POLL_SECONDS)


class _Valve:
    """Stands in for a connection's `read` while nothing may be read from it."""

    def __init__(self, reader: Any) -> None:
        self._reader, self._opened = reader, asyncio.Event()
        self.holders = 0
        reader.read = self

    async def __call__(self, size: int) -> Any:
        await self._opened.wait()
        return await self._reader.read(size)

    def open(self) -> None:
        del self._reader.read
        self._opened.set()


_holds: WeakKeyDictionary[connection.Client, Counter[bool]] = WeakKeyDictionary()
"""How many hold each side of a client's traffic, by whether that is the client's own."""


@contextmanager
def sender_held(client: connection.Client, *, from_client: bool) -> Iterator[None]:
    """Nothing more is read from the client, or else from its servers."""
    handler, valves = _handler(client), []
    for each, transport in handler.transports.items() if handler else ():
        if (each is client) == from_client and isinstance(reader := transport.reader, asyncio.StreamReader):
            valves.append(vars(reader).get("read") or _Valve(reader))
            valves[-1].holders += 1
    holds = _holds.setdefault(client, Counter())
    holds[from_client] += 1
    try:
        yield
    finally:
        holds[from_client] -= 1
        for valve in valves:
            valve.holders -= 1
            if not valve.holders:
                valve.open()


def wait_for_receiver(
    client: connection.Client, *, from_client: bool, backlog: Callable[[], Sized] = tuple
) -> layer.CommandGenerator[None]:
    """Until the sockets have taken what was written, and `backlog` gives nothing."""
    # With both sides held, each would wait for an HTTP/2 window that the other cannot open.
    if (handler := _handler(client)) and not _holds.get(client, Counter())[not from_client]:
        with sender_held(client, from_client=from_client):
            yield CtxproxyWaitHook(_Wait(handler, backlog))


def _handler(client: connection.Client) -> ConnectionHandler | None:
    handler: ConnectionHandler | None = ctx.master.addons.get("proxyserver").connections.get(client.id)
    return handler
