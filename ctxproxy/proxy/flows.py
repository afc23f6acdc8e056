"""What the addons know about a flow. It is kept beside the flow, where no saved capture can pick it up."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from mitmproxy import http

from ctxproxy.dialects import recognise
from ctxproxy.proxy import limits
from ctxproxy.proxy.service import Service
from ctxproxy.recording import Call, Client


@dataclass
class Facts:
    client: Client
    call: Call | None = None
    """Set for a call to a model, or a WebSocket that carries such calls."""


facts: WeakKeyDictionary[http.HTTPFlow, Facts] = WeakKeyDictionary()


def may_be_oversize(request: http.Request) -> bool:
    length = request.headers.get("content-length", "")
    if length.isdecimal():
        return len(length) > 20 or int(length) > limits.LARGEST_BODY
    return "transfer-encoding" in request.headers or (request.is_http2 and request.method != "GET")


def model_call(service: Service, client: Client, flow: http.HTTPFlow) -> Call | None:
    request = flow.request
    is_socket = request.headers.get("upgrade", "").lower() == "websocket"
    method = "WS" if is_socket else request.method
    known = recognise(method, request.path)
    if known is None:
        if request.method == "POST":
            service.traffic.unrecognised[f"{request.host}{request.path.partition('?')[0][:60]}"] += 1
        return None
    headers = {name.lower(): value for name, value in request.headers.items()}
    return Call(*known, method, request.url, headers, client, service.id, flow.client_conn.peername)
