"""What the addons know about a flow. It is kept beside the flow, where no saved capture can pick it up."""

from collections import Counter
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

from mitmproxy import http

from ctxproxy.recording import Call, Client, limits


@dataclass
class Facts:
    client: Client
    call: Call | None = None
    """Set for a call to a model, or a WebSocket that carries such calls."""


@dataclass
class Traffic:
    """What went by, to explain a run that recorded nothing."""

    model_calls: int = 0
    tunnelled: Counter[str] = field(default_factory=Counter)
    certificate_refused: set[str] = field(default_factory=set)
    """The hosts for which a client refused our certificate."""
    unrecognised: Counter[str] = field(default_factory=Counter)
    unauthorised: int = 0


facts: WeakKeyDictionary[http.HTTPFlow, Facts] = WeakKeyDictionary()


def call_of(flow: http.HTTPFlow) -> Call | None:
    return known.call if (known := facts.get(flow)) else None


def stated_length(message: http.Message) -> int | None:
    length = message.headers.get("content-length", "")
    return int(length[:30]) if length.isdecimal() else None


def may_be_oversize(request: http.Request) -> bool:
    if (length := stated_length(request)) is not None:
        return length > limits.LARGEST_BODY
    return "transfer-encoding" in request.headers or (request.is_http2 and request.method != "GET")
