"""Going on through the user's own proxy."""

import base64
from contextlib import suppress
from urllib.parse import SplitResult, unquote_to_bytes

from mitmproxy import connection, http
from mitmproxy.net.server_spec import ServerSpec

from ctxproxy.errors import CtxproxyError
from ctxproxy.network import SOCKS, Network, port_of
from ctxproxy.proxy.addons.socks import SocksBridge


class Chaining:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._bridges: dict[SplitResult, SocksBridge] = {}

    def via(self, outer: SplitResult) -> ServerSpec:
        if outer.scheme != SOCKS:
            return "https" if outer.scheme == "https" else "http", (outer.hostname or "", port_of(outer))
        if outer not in self._bridges:
            self._bridges[outer] = SocksBridge(outer)
        return "http", self._bridges[outer].address

    def send_through(self, outer: SplitResult, flow: http.HTTPFlow) -> None:
        request, via = flow.request, self.via(outer)
        if request.scheme == outer.scheme == "http" and not request.is_http2:
            # Most proxies allow CONNECT only to port 443, so plain HTTP goes to them as a whole URL.
            request.authority = request.host_header or f"{request.host}:{request.port}"
            request.data.host, request.data.port = via[1]
            request.headers.update(self._credentials(outer))
        elif flow.server_conn.via != via:
            flow.server_conn = connection.Server(address=(request.host, request.port))
            flow.server_conn.via = via

    def http_connect_upstream(self, flow: http.HTTPFlow) -> None:
        request = flow.request
        for is_tls in (True, False):
            with suppress(CtxproxyError):
                outer = self._network.outer_proxy(request.host, request.port, tls=is_tls)
                if outer and self.via(outer)[1] == flow.server_conn.address:
                    request.headers.update(self._credentials(outer))
                    return

    def done(self) -> None:
        for bridge in self._bridges.values():
            bridge.close()

    def _credentials(self, outer: SplitResult) -> dict[str, str]:
        if outer.scheme == SOCKS:
            return {"Proxy-Authorization": f"Bearer {self._bridges[outer].token}"}
        pair = unquote_to_bytes(outer.username or "") + b":" + unquote_to_bytes(outer.password or "")
        return {"Proxy-Authorization": f"Basic {base64.b64encode(pair).decode()}"} if outer.username else {}


def refusal(error: CtxproxyError) -> http.Response:
    """For a request whose proxy cannot be used. It never goes around that proxy."""
    return http.Response.make(502, f"ctxproxy: {error}", {"content-type": "text/plain", "x-should-retry": "false"})
