"""The addons, in the order in which they must see a flow."""

from collections.abc import Callable

from mitmproxy.options import Options
from mitmproxy.proxy import server
from mitmproxy.proxy.layers import http, websocket
from mitmproxy.proxy.layers.http import _upstream_proxy

from ctxproxy.proxy import limits
from ctxproxy.proxy.addons.backpressure import Backpressure
from ctxproxy.proxy.addons.gate import Gate
from ctxproxy.proxy.addons.http_calls import HttpCalls
from ctxproxy.proxy.addons.large_bodies import PacedStream
from ctxproxy.proxy.addons.large_messages import BoundedConnection, BoundedLayer
from ctxproxy.proxy.addons.maintenance import Chores
from ctxproxy.proxy.addons.oversize import Oversize
from ctxproxy.proxy.addons.routing import Routing
from ctxproxy.proxy.addons.socket_calls import SocketCalls
from ctxproxy.proxy.addons.socks import OuterProxyLayer
from ctxproxy.proxy.addons.tunnels import Tunnels
from ctxproxy.proxy.addons.upstreams import Upstreams
from ctxproxy.proxy.service import Service
from ctxproxy.recording import Client

_IDLE_SECONDS = 24 * 3600
"""mitmproxy's ten minutes would cut off a model that thinks in silence, and an idle WebSocket."""


def tune(options: Options) -> None:
    """Sets what the addons depend on."""
    # Otherwise mitmproxy dials upstream before it has a request, and so before a route is known.
    options.update(connection_strategy="lazy", upstream_cert=False)
    options.update(stream_large_bodies=str(limits.LARGEST_BODY))
    vars(http).update(HttpStream=PacedStream)
    vars(_upstream_proxy).update(HttpUpstreamProxy=OuterProxyLayer)
    vars(websocket).update(WebsocketConnection=BoundedConnection, WebsocketLayer=BoundedLayer)
    if "tcp_timeout" in options:
        options.update(tcp_timeout=_IDLE_SECONDS)
    else:
        vars(server)["TCP_TIMEOUT"] = _IDLE_SECONDS


def addons_for(service: Service, admit: Callable[[str], Client | None]) -> list[object]:
    return [
        Gate(service, admit),
        Tunnels(service),
        Routing(service),
        Oversize(service),
        Upstreams(service),
        HttpCalls(service),
        SocketCalls(service),
        Backpressure(),
        Chores(service),
    ]
