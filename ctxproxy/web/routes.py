"""Every route, behind the guard."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from ctxproxy.project import Project
from ctxproxy.web import actions, frames, sessions
from ctxproxy.web.guard import Guard
from ctxproxy.web.query import Query, failure, respond

READING: dict[str, Callable[[Query], object]] = {
    "/pulse": sessions.pulse,
    "/overview": sessions.overview,
    "/sessions": sessions.listing,
    "/alerts": sessions.alerts,
    "/search": sessions.search,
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
ACTING: dict[str, Callable[[Query], object]] = {
    f"/sessions/{{session}}/{build.__name__}": partial(actions.plan_or_apply, build)
    for build in (
        actions.rewind,
        actions.undo,
        actions.redo,
        actions.evict,
        actions.trim,
        actions.pick,
        actions.fork,
        actions.replay,
    )
}
_STATIC = Path(__file__).with_name("static")
_FILES = {path.relative_to(_STATIC).as_posix(): path for path in _STATIC.rglob("*.*")}
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def application(project: Project, replay_routes: Sequence[str], token: str, port: int) -> ASGIApp:
    routes = [
        Route("/", _static_file),
        Route("/static/{name:path}", _static_file),
        *(
            Route(f"/api{path}", partial(respond, project, replay_routes, answer), methods=[method])
            for method, answers in (("GET", READING), ("POST", ACTING))
            for path, answer in answers.items()
        ),
    ]
    return Guard(Starlette(routes=routes, exception_handlers={404: _no_route, 405: _wrong_method}), token, port)


async def _static_file(request: Request) -> Response:
    """Starlette's StaticFiles changes threads several times for each file, which slows the page's opening."""
    if (path := _FILES.get(request.path_params.get("name", "index.html"))) is None:
        raise HTTPException(404)
    return Response(path.read_bytes(), media_type=_TYPES.get(path.suffix))


def _wrong_method(request: Request, _: Exception) -> Response:
    return failure(f"{request.url.path} takes no {request.method}. Routes that act take POST, and the rest GET.", 405)


def _no_route(request: Request, _: Exception) -> Response:
    return failure(f"There is nothing at {request.url.path}. The page is at /, and docs/web.md lists the routes.", 404)
