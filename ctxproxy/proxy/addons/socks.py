"""Chaining to a SOCKS5 proxy, which mitmproxy cannot do by itself."""

from collections.abc import Generator
from urllib.parse import SplitResult, unquote_to_bytes

from mitmproxy.proxy import commands, layer
from mitmproxy.proxy.layers.http._hooks import HttpConnectUpstreamHook
from mitmproxy.proxy.layers.http._upstream_proxy import HttpUpstreamProxy
from socksio import SOCKSError, socks5

SOCKS_PROXY = "ctxproxy.socks"
"""An addon names the proxy under this key, in the metadata of the CONNECT that would have gone to it."""
_VERSION = 5
_ADDRESS_LENGTHS = {1: 4, 4: 16}
"""By the type of address. A name gives its own length."""

Handshake = Generator[bytes | int, bytes, None]
"""Yields bytes to send, or the number of bytes that it wants to be sent."""


class OuterProxyLayer(HttpUpstreamProxy):
    """Stands in for mitmproxy's layer, and is that layer for an HTTP proxy."""

    _handshake: Handshake | None = None
    _received = b""
    _wanted = 0

    def start_handshake(self) -> layer.CommandGenerator[None]:
        proxy: SplitResult | None = None
        for command in super().start_handshake():
            if proxy is None:
                yield command
            if isinstance(command, HttpConnectUpstreamHook):
                proxy = command.flow.metadata.get(SOCKS_PROXY)
        if proxy and self.conn.address:
            self._handshake, self._received, self._wanted = _handshake(proxy, *self.conn.address[:2]), b"", 0
            yield commands.SendData(self.tunnel_connection, bytes(next(self._handshake)))

    def receive_handshake_data(self, data: bytes) -> layer.CommandGenerator[tuple[bool, str | None]]:
        if self._handshake is None:
            return (yield from super().receive_handshake_data(data))
        self._received += data
        try:
            while len(self._received) >= self._wanted:
                piece, self._received = self._received[: self._wanted], self._received[self._wanted :]
                step = self._handshake.send(piece)
                self._wanted = step if isinstance(step, int) else 0
                if isinstance(step, bytes):
                    yield commands.SendData(self.tunnel_connection, step)
        except (SOCKSError, ValueError) as error:
            return False, f"The SOCKS proxy failed: {error}"
        except StopIteration:
            # Some servers speak first, as SSH does.
            if self._received:
                yield from self.receive_data(self._received)
            return True, None
        return False, None


def _handshake(proxy: SplitResult, host: str, port: int) -> Handshake:
    """The proxy resolves the host's name, so that no look-up goes out beside it."""
    connection, methods = socks5.SOCKS5Connection(), socks5.SOCKS5AuthMethod
    offered = [methods.NO_AUTH_REQUIRED, *([methods.USERNAME_PASSWORD] if proxy.username else [])]
    connection.send(socks5.SOCKS5AuthMethodsRequest(offered))
    yield connection.data_to_send()
    greeting = yield 2
    if greeting[0] != _VERSION:
        raise SOCKSError("it does not speak SOCKS5")
    connection.receive_data(greeting)
    if connection.state == socks5.SOCKS5State.CLIENT_WAITING_FOR_USERNAME_PASSWORD and proxy.username:
        user, password = unquote_to_bytes(proxy.username), unquote_to_bytes(proxy.password or "")
        connection.send(socks5.SOCKS5UsernamePasswordRequest(user, password))
        yield connection.data_to_send()
        connection.receive_data((yield 2))
    if connection.state != socks5.SOCKS5State.CLIENT_AUTHENTICATED:
        raise SOCKSError("it wants another user and password")
    address = (host.encode("idna").decode(), port)
    connection.send(socks5.SOCKS5CommandRequest.from_address(socks5.SOCKS5Command.CONNECT, address))
    yield connection.data_to_send()
    # Up to the first byte of the address, after which the length is known.
    start = yield 5
    if start[1]:
        raise SOCKSError(f"{socks5.SOCKS5ReplyCode(start[1:2]).name.lower().replace('_', ' ')}, for {host}:{port}")
    yield _ADDRESS_LENGTHS.get(start[3], 1 + start[4]) + 1
