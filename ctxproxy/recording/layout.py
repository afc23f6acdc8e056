"""Where the items of a request lie among its bytes."""

import json
import re
from dataclasses import dataclass
from typing import Any

from ctxproxy.jsonio import Json

_SEPARATORS = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder(strict=False)


@dataclass(frozen=True)
class Layout:
    path: tuple[str, ...]
    """The keys that lead to the message list."""
    starts: list[int]
    """The offset of each item."""
    end: int
    """The offset of the list's closing bracket."""


def path_to(body: Json, items: list[Json]) -> tuple[str, ...] | None:
    """An envelope may put the list one level down."""
    for key, value in body.items():
        if value is items:
            return (key,)
        if isinstance(value, dict) and (inner := next((name for name in value if value[name] is items), None)):
            return key, inner
    return None


def layout_of(content: bytes, path: tuple[str, ...]) -> Layout | None:
    """Of valid JSON. None where a key on the path occurs twice, since the parser then takes the last."""
    # Latin-1 makes each byte one character, and leaves JSON's structure as it is.
    text = content.decode("latin-1")
    try:
        return _in_object(text, text.index("{"), path, 0)[0]
    except (ValueError, IndexError, RecursionError):
        return None


def _in_object(text: str, at: int, path: tuple[str, ...], depth: int) -> tuple[Layout | None, int]:
    """With the offset of what follows the object."""
    found: list[Layout | None] = []
    at = _next(text, at + 1)
    while text[at] != "}":
        key, value = _read(text, at)
        if key != path[depth]:
            at = _read(text, value)[1]
        elif depth + 1 < len(path):
            layout, at = _in_object(text, value, path, depth + 1)
            found.append(layout)
        else:
            found.append(layout := _in_list(text, value, path))
            at = _next(text, layout.end + 1)
    return found[0] if len(found) == 1 else None, _next(text, at + 1)


def _in_list(text: str, at: int, path: tuple[str, ...]) -> Layout:
    starts, at = [], _next(text, at + 1)
    while text[at] != "]":
        starts.append(at)
        at = _read(text, at)[1]
    return Layout(path, starts, at)


def _read(text: str, at: int) -> tuple[Any, int]:
    value, end = _DECODER.raw_decode(text, at)
    return value, _next(text, end)


def _next(text: str, at: int) -> int:
    return _SEPARATORS.match(text, at).end()  # type: ignore[union-attr]
