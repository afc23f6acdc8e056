"""The addons, in the order in which they must see a flow."""

from collections.abc import Callable

from ctxproxy.actions.recording import Client
from ctxproxy.proxy.chores import Chores
from ctxproxy.proxy.gate import Gate
from ctxproxy.proxy.http_calls import HttpCalls
from ctxproxy.proxy.routing import Routing
from ctxproxy.proxy.service import Service
from ctxproxy.proxy.socket_calls import SocketCalls
from ctxproxy.proxy.tunnels import Tunnels

LAZY_UPSTREAM = {"connection_strategy": "lazy", "upstream_cert": False}
"""Without these options mitmproxy dials upstream before it has a request, and so before a route is known."""


def addons_for(service: Service, admit: Callable[[str], Client | None]) -> list[object]:
    return [
        Gate(service, admit),
        Tunnels(service),
        Routing(service),
        HttpCalls(service),
        SocketCalls(service),
        Chores(service),
    ]
