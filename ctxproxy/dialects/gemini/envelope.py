"""Finding the request and the response inside Code Assist's envelope, and inside a token count."""

from collections.abc import Callable

from ctxproxy.dialects.shapes import as_dict, as_text, dicts, item_list
from ctxproxy.jsonio import Json

_WRAPPERS = ("request", "generateContentRequest", "generate_content_request")


def request(body: Json) -> Json:
    wrapper = _wrapper(body)
    return request(body[wrapper]) if wrapper else body


def contents(body: Json) -> list[Json] | None:
    given = request(body).get("contents")
    # The API takes one object where it expects a list.
    return [given] if isinstance(given, dict) else item_list(given)


def with_contents(body: Json, items: list[Json]) -> Json:
    if wrapper := _wrapper(body):
        return {**body, wrapper: with_contents(body[wrapper], items)}
    return body if [body.get("contents")] == items else {**body, "contents": items}


def with_system_edited(body: Json, edit: Callable[[str], str]) -> Json:
    if wrapper := _wrapper(body):
        return {**body, wrapper: with_system_edited(body[wrapper], edit)}
    system = as_dict(body.get("systemInstruction"))
    parts = [
        {**part, "text": edit(as_text(part["text"]))} if "text" in part else part for part in dicts(system.get("parts"))
    ]
    return {**body, "systemInstruction": {**system, "parts": parts}} if parts else body


def response(body: Json) -> Json:
    return as_dict(body.get("response")) or body


def _wrapper(body: Json) -> str | None:
    return next((key for key in _WRAPPERS if isinstance(body.get(key), dict)), None)
