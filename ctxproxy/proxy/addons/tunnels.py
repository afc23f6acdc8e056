"""Hosts that are not model APIs are tunnelled, never decrypted."""

import base64
from contextlib import suppress
from urllib.parse import SplitResult, unquote_to_bytes
from weakref import WeakKeyDictionary

from mitmproxy import connection, http, tls
from mitmproxy.net.server_spec import ServerSpec
from mitmproxy.proxy import layer, layers
from mitmproxy.proxy.layers.http import _upstream_proxy

from ctxproxy.errors import CtxproxyError
from ctxproxy.network import SOCKS, Network, is_loopback, port_of
from ctxproxy.proxy.addons.socks import SOCKS_PROXY
from ctxproxy.proxy.flows import Traffic


class Tunnels:
    def __init__(self, network: Network, traffic: Traffic) -> None:
        self._network, self._traffic = network, traffic
        self._opaque: WeakKeyDictionary[connection.Client, SplitResult | None] = WeakKeyDictionary()
        """Each with the outer proxy that it goes through."""

    def http_connect(self, flow: http.HTTPFlow) -> None:
        host, port = flow.request.host, flow.request.port
        is_base_url = is_loopback(host) and port == flow.client_conn.sockname[1]
        if flow.response is not None or is_base_url or self._network.records(host, port):
            return
        try:
            self._opaque[flow.client_conn] = self._network.outer_proxy(host, port, tls=True)
        except CtxproxyError as error:
            flow.response = refusal(error)
            return
        self._traffic.tunnelled[host if port == 443 else f"{host}:{port}"] += 1

    def next_layer(self, data: layer.NextLayer) -> None:
        if data.context.client not in self._opaque:
            return
        if outer := self._opaque.pop(data.context.client):
            data.context.server.via = via(outer)
            stack = _upstream_proxy.HttpUpstreamProxy.make(data.context, True)
            stack /= layers.TCPLayer(data.context, ignore=True)
            data.layer = stack[0]
        else:
            data.layer = layers.TCPLayer(data.context, ignore=True)

    def http_connect_upstream(self, flow: http.HTTPFlow) -> None:
        network, request = self._network, flow.request
        for is_tls in (True, False):
            with suppress(CtxproxyError):
                outer = network.outer_proxy(request.host, request.port, tls=is_tls)
                if outer and via(outer)[1] == flow.server_conn.address:
                    if outer.scheme == SOCKS:
                        flow.metadata[SOCKS_PROXY] = outer
                    else:
                        request.headers.update(outer_credentials(outer))
                    return

    def tls_failed_client(self, data: tls.TlsData) -> None:
        self._traffic.distrusting.add(data.conn.sni or "a model host")


def refusal(error: CtxproxyError) -> http.Response:
    return http.Response.make(502, f"ctxproxy: {error}", {"content-type": "text/plain", "x-should-retry": "false"})


def outer_credentials(proxy: SplitResult) -> dict[str, str]:
    pair = unquote_to_bytes(proxy.username or "") + b":" + unquote_to_bytes(proxy.password or "")
    return {"Proxy-Authorization": f"Basic {base64.b64encode(pair).decode()}"} if proxy.username else {}


def via(proxy: SplitResult) -> ServerSpec:
    """mitmproxy knows no SOCKS, so such a proxy passes for an HTTP one until `OuterProxyLayer` greets it."""
    return "https" if proxy.scheme == "https" else "http", (proxy.hostname or "", port_of(proxy))
