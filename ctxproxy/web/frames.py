"""Routes that read one frame. Whatever may be long comes in pages."""

from dataclasses import asdict, replace
from typing import Any

from ctxproxy import jsonio
from ctxproxy.jsonio import Json
from ctxproxy.lookup.exchanges import parts_of
from ctxproxy.reports import listings
from ctxproxy.store.search_index import first_matches
from ctxproxy.web.asking import Asked, NotFound
from ctxproxy.web.splices import Request, compared

_BODIES = {"request": "upstream", "sent": "sent", "response": "response"}


def frame(asked: Asked) -> Json:
    """With `clip`, each part is a first page of that many characters."""
    app, node = asked.app, asked.node
    described = listings.frame_json(
        app, node, app.store.frames.get(node.id), bool(listings.on_their_branches(app.store, [node]))
    )
    parts = [asdict(each) for each in parts_of(app.store, node)]
    if "clip" in asked.values:
        parts = [each | _clipped(asked, each["text"]) for each in parts]
    return described | {"parts": parts}


def part(asked: Asked) -> Json:
    return asked.text_page(_numbered(asked, parts_of(asked.app.store, asked.node)).text)


def body(asked: Asked) -> Any:
    """With `offset`, a page of its indented text."""
    name, recorded = asked.required("body"), asked.app.store.frames.get(asked.node.id)
    if name not in _BODIES:
        raise NotFound(f"A frame has no {name}. Ask for one of {', '.join(_BODIES)}.")
    if (content := getattr(recorded, _BODIES[name])) is None:
        raise NotFound(f"{recorded.id} has no {name}: {recorded.error or 'none has crossed the wire.'} Try `sent`.")
    value = asked.app.store.frames.body(content)
    return asked.text_page(_indented(value)) if "offset" in asked.values else value


def items(asked: Asked) -> list[Json]:
    recorded, upstream = asked.app.store.frames.get(asked.node.id), _request(asked, "upstream")
    if recorded.sent_whole == recorded.upstream_whole:
        return upstream.rows("same", 0, len(upstream.entries))
    sent = _request(asked, "sent")
    return compared(sent, upstream) if upstream.entries else sent.rows("same", 0, len(sent.entries))


def item(asked: Asked) -> Json:
    return asked.text_page(_indented(_numbered(asked, _request(asked, asked.required("side")).entries).value))


def _clipped(asked: Asked, text: str) -> Json:
    """The first page. With `q`, the page that holds the first match, from a line or two before it."""
    limit, query = asked.number("clip", 0, least=1), asked.text("q")
    matches = first_matches(query, text) if query else []
    offset = 0
    if matches and matches[0][1] > limit // 2 and len(text) > limit:
        start = matches[0][0]
        earliest = max(start - limit // 4, 0)
        offset = text.find("\n", earliest, start) + 1 or earliest
    page = replace(asked, values={"limit": limit, "offset": offset}).text_page(text)
    if query:
        length = len(page["text"])
        shown = [(start - offset, min(end - offset, length)) for start, end in matches if start - offset < length]
        page |= {"offset": offset, "highlights": shown}
    return page


def _request(asked: Asked, side: str) -> Request:
    if side not in ("sent", "upstream"):
        raise NotFound(f"A request has no side {side}. Ask for sent or upstream.")
    recorded = asked.app.store.frames.get(asked.node.id)
    return Request.of(side, recorded.dialect, asked.app.store.frames.body(getattr(recorded, f"{side}_whole")))


def _numbered(asked: Asked, entries: list[Any]) -> Any:
    if (number := asked.number("number", 0)) >= len(entries):
        raise NotFound(f"There are {len(entries)} of these, counted from 0, so there is no number {number}.")
    return entries[number]


def _indented(value: Any) -> str:
    return jsonio.decode(jsonio.dumps(value, indent=True))
