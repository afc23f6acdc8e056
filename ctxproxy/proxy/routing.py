"""Sends each request on its way: to its route if it has one, and through the user's own proxy if there is one."""

from mitmproxy import connection, http

from ctxproxy.actions.network import port_of, routed_path
from ctxproxy.proxy.encodings import LARGEST_BODY
from ctxproxy.proxy.flows import facts, model_call
from ctxproxy.proxy.service import Service
from ctxproxy.proxy.tunnels import via


class Routing:
    def __init__(self, service: Service) -> None:
        self._service = service

    def requestheaders(self, flow: http.HTTPFlow) -> None:
        known, request, network = facts.get(flow), flow.request, self._service.network
        if known is None or flow.response:
            return
        if network.records(request.host, request.port):
            known.call = model_call(self._service, known.client, request)
        else:
            self._service.traffic.tunnelled[f"{request.host}:{request.port}"] += 1
        if route := network.route(request.host, request.port):
            request.scheme, request.path = route.scheme, routed_path(route, request.path)
            request.host, request.port = route.hostname or "", port_of(route)
        outer = network.outer_proxy(request.host, request.port, tls=request.scheme == "https")
        if outer and flow.server_conn.via != via(outer):
            flow.server_conn = connection.Server(address=(request.host, request.port))
            flow.server_conn.via = via(outer)
        length = request.headers.get("content-length", "")
        is_long = length.isdecimal() and int(length) > LARGEST_BODY
        request.stream = known.call is None and (is_long or "transfer-encoding" in request.headers)

    def responseheaders(self, flow: http.HTTPFlow) -> None:
        # mitmproxy would hold a response back until it is whole.
        if flow.response and flow.response.raw_content is None and flow.response.status_code != 101:
            flow.response.stream = True
