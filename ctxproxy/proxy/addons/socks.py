"""Chaining to a SOCKS5 proxy. mitmproxy chains only to HTTP proxies, so it is given one of ours that leads there."""

import asyncio
import hmac
import secrets
import socket
from contextlib import closing, suppress
from typing import Any
from urllib.parse import SplitResult, unquote_to_bytes

from socksio import SOCKSError, socks5

from ctxproxy.network import port_of

SOCKS_FAILED = "The SOCKS proxy failed"
_VERSION = 5
_ADDRESS_LENGTHS = {1: 4, 4: 16}
"""By the type of address. A name gives its own length."""


class SocksBridge:
    """Listens on loopback for a CONNECT that holds its `token`, which keeps the machine's other users out."""

    def __init__(self, proxy: SplitResult) -> None:
        self._proxy, self.token = proxy, secrets.token_hex(16)
        listener = socket.create_server(("127.0.0.1", 0))
        self.address: tuple[str, int] = listener.getsockname()
        self._serving = asyncio.create_task(self._serve(listener))

    def close(self) -> None:
        self._serving.cancel()

    async def _serve(self, listener: socket.socket) -> None:
        with closing(await asyncio.start_server(self._connect, sock=listener)):
            await asyncio.Future()

    async def _connect(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with (
            closing(writer),
            suppress(OSError, EOFError, ValueError, asyncio.LimitOverrunError, asyncio.CancelledError),
        ):
            _, target, *_, token = (await reader.readuntil(b"\r\n\r\n")).split()
            if not hmac.compare_digest(token, self.token.encode()):
                return
            host, _, port = target.decode().rpartition(":")
            try:
                far_reader, far_writer = await asyncio.open_connection(self._proxy.hostname, port_of(self._proxy))
                with closing(far_writer):
                    await _handshake(far_reader, far_writer, self._proxy, host.strip("[]"), int(port))
                    writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                    await asyncio.gather(_relay(reader, far_writer), _relay(far_reader, writer))
            except (SOCKSError, OSError, EOFError, ValueError) as error:
                cause = "it hung up" if isinstance(error, EOFError) else error
                writer.write(f"HTTP/1.1 502 {SOCKS_FAILED}: {cause}\r\n\r\n".encode())


async def _relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()
        writer.write_eof()
    except OSError:
        writer.close()


async def _handshake(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, proxy: SplitResult, host: str, port: int
) -> None:
    """The proxy resolves the host's name, so that no look-up goes out beside it."""
    connection, methods = socks5.SOCKS5Connection(), socks5.SOCKS5AuthMethod

    async def ask(request: Any, answer_length: int) -> bytes:
        connection.send(request)
        writer.write(connection.data_to_send())
        return await reader.readexactly(answer_length)

    offered = [methods.NO_AUTH_REQUIRED, *([methods.USERNAME_PASSWORD] if proxy.username else [])]
    greeting = await ask(socks5.SOCKS5AuthMethodsRequest(offered), 2)
    if greeting[0] != _VERSION:
        raise SOCKSError("it does not speak SOCKS5")
    connection.receive_data(greeting)
    if connection.state == socks5.SOCKS5State.CLIENT_WAITING_FOR_USERNAME_PASSWORD and proxy.username:
        user, password = unquote_to_bytes(proxy.username), unquote_to_bytes(proxy.password or "")
        connection.receive_data(await ask(socks5.SOCKS5UsernamePasswordRequest(user, password), 2))
    if connection.state != socks5.SOCKS5State.CLIENT_AUTHENTICATED:
        raise SOCKSError("it wants another user and password")
    # Up to the first byte of the address, after which the length is known.
    start = await ask(socks5.SOCKS5CommandRequest.from_address(socks5.SOCKS5Command.CONNECT, (host, port)), 5)
    if start[1]:
        raise SOCKSError(f"{socks5.SOCKS5ReplyCode(start[1:2]).name.lower().replace('_', ' ')}, for {host}:{port}")
    await reader.readexactly(_ADDRESS_LENGTHS.get(start[3], 1 + start[4]) + 1)
