"""Every route, behind the guard."""

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from ctxproxy.web import acting, frames, overview, sessions
from ctxproxy.web.asking import Site, endpoint, failure
from ctxproxy.web.assets import Assets
from ctxproxy.web.guard import Guard

READING = {
    "/pulse": overview.pulse,
    "/overview": overview.overview,
    "/sessions": sessions.listing,
    "/alerts": sessions.alerts,
    "/search": sessions.found,
    "/sessions/{session}/timeline": sessions.timeline,
    "/sessions/{session}/log": sessions.log,
    "/sessions/{session}/frames": sessions.frames,
    "/sessions/{session}/ops": sessions.operations,
    "/sessions/{session}/bloat": sessions.bloat,
    "/sessions/{session}/context": sessions.context,
    "/sessions/{session}/compare": sessions.compare,
    "/sessions/{session}/diff": sessions.diff,
    "/sessions/{session}/fork-diff": sessions.fork_diff,
    "/frames/{frame}": frames.frame,
    "/frames/{frame}/parts/{number}": frames.part,
    "/frames/{frame}/items": frames.items,
    "/frames/{frame}/items/{side}/{number}": frames.item,
    "/frames/{frame}/{body}": frames.body,
}
ACTING = {
    "/sessions/{session}/rewind": acting.rewind,
    "/sessions/{session}/undo": acting.undo,
    "/sessions/{session}/redo": acting.redo,
    "/sessions/{session}/evict": acting.evict,
    "/sessions/{session}/pick": acting.pick,
    "/sessions/{session}/fork": acting.fork,
    "/sessions/{session}/replay": acting.replay_step,
}


def application(site: Site, token: str, port: int) -> ASGIApp:
    assets = Assets()
    routes = [
        Route("/", assets.respond),
        Route("/static/{name:path}", assets.respond),
        *(Route(f"/api{path}", endpoint(site, answer)) for path, answer in READING.items()),
        *(Route(f"/api{path}", endpoint(site, answer), methods=["POST"]) for path, answer in ACTING.items()),
    ]
    return Guard(Starlette(routes=routes, exception_handlers={404: _no_route, 405: _wrong_method}), token, port)


def _wrong_method(request: Request, _: Exception) -> Response:
    return failure(f"{request.url.path} takes no {request.method}. Routes that act take POST, and the rest GET.", 405)


def _no_route(request: Request, _: Exception) -> Response:
    return failure(f"There is nothing at {request.url.path}. The page is at /, and docs/web.md lists the routes.", 404)
