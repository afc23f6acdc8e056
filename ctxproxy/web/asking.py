"""A request as the routes see it: checked values in, JSON out, and every failure in words."""

import sqlite3
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from ctxproxy import jsonio
from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Node, Session
from ctxproxy.jsonio import Json
from ctxproxy.lookup.sessions import named_session
from ctxproxy.network import Network
from ctxproxy.state.app import App
from ctxproxy.web.head_start import HeadStart

T = TypeVar("T")
_MOST = 10**9
_TEXT_PAGE = 50_000


class BadRequest(CtxproxyError):
    pass


class NotFound(CtxproxyError):
    pass


@dataclass
class Site:
    app: App
    workspace: str
    network: Network
    rerouted: bool
    """The person named a route for replays."""
    head_start: HeadStart
    stamp: str = ""
    """The store's, when it was last looked at."""
    overviews: dict[str, tuple[object, Json]] = field(default_factory=dict)
    """By session, with what each was made from."""


@dataclass(frozen=True)
class Asked:
    site: Site
    values: Json
    """Those of the path, the query and the JSON body."""

    @property
    def app(self) -> App:
        return self.site.app

    @property
    def session(self) -> Session:
        return self.session_named(self.required("session"))

    @property
    def node(self) -> Node:
        try:
            return self.app.store.nodes.get(self.required("frame"))
        except CtxproxyError as error:
            raise NotFound(str(error)) from None

    def session_named(self, name: str) -> Session:
        try:
            return named_session(self.app.store, self.site.workspace, name)
        except CtxproxyError as error:
            raise NotFound(str(error)) from None

    def text(self, name: str) -> str | None:
        value = self.values.get(name)
        if value is not None and not isinstance(value, str):
            raise BadRequest(f"`{name}` must be text.")
        return value if value and value.strip() else None

    def required(self, name: str) -> str:
        if (value := self.text(name)) is None:
            raise BadRequest(f"`{name}` is missing.")
        return value

    def flag(self, name: str) -> bool:
        return self.values.get(name) not in (None, False, "0", "false")

    def number(self, name: str, default: int, least: int = 0, most: int = _MOST) -> int:
        value = str(self.values.get(name, default))
        if not (value.isdecimal() and len(value) <= len(str(most)) and least <= int(value) <= most):
            raise BadRequest(f"`{name}` must be a whole number from {least} to {most}.")
        return int(value)

    def page(self, rows: list[T]) -> list[T]:
        offset = self.number("offset", 0)
        return rows[offset : offset + self.number("limit", _MOST)]

    def text_page(self, text: str) -> Json:
        """It ends with a line where it can. `next` is the offset of the rest."""
        offset = self.number("offset", 0)
        end = offset + self.number("limit", _TEXT_PAGE, least=1)
        if end < len(text):
            end = text.rfind("\n", (offset + end) // 2, end) + 1 or end
        return {"text": text[offset:end], "next": end if end < len(text) else None, "length": len(text)}


def endpoint(site: Site, answer: Callable[[Asked], Any]) -> Callable[[Request], Awaitable[Response]]:
    async def respond(request: Request) -> Response:
        try:
            given = _parsed(await request.body()) if request.method == "POST" else dict(request.query_params)
            asked = Asked(site, given | request.path_params)
            return await run_in_threadpool(lambda: _json(answer(asked)))
        except CtxproxyError as error:
            return failure(str(error), {BadRequest: 400, NotFound: 404}.get(type(error), 409))
        except sqlite3.Error as error:
            return failure(f"The store cannot be used: {error}. Run `ctxproxy doctor --store`.", 500)
        except OSError as error:
            return failure(f"{error}. Mend that and try again.", 500)
        except Exception as error:
            return failure(f"This is a bug in ctxproxy: {error!r}. Please report it, with what you clicked.", 500)

    return respond


def failure(message: str, status: int) -> Response:
    return _json({"error": message}, status)


def _json(value: Any, status: int = 200) -> Response:
    return Response(jsonio.dumps(value), status, media_type="application/json")


def _parsed(body: bytes) -> Json:
    try:
        value = jsonio.loads(body or b"{}")
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise BadRequest("The body must be a JSON object.")
    return value
