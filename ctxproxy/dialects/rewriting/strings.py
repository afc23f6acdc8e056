"""Rewriting the strings inside a call's arguments, in each form that arguments take."""

import json
import re
from collections.abc import Callable
from typing import Any

from ctxproxy.jsonio import decode, dumps, loads

Rewrite = Callable[[str], str]

# The last literal of a call that was cut off has no closing quote, and some clients run such a call.
_LITERAL = re.compile(r'"((?:[^"\\]++|\\u[0-9a-fA-F]{4}|\\(?!u[0-9a-fA-F]{0,3}\Z).)*+)("?)', re.DOTALL)


def in_json_text(text: str, rewrite: Rewrite) -> str:
    """Only the literals that change are written anew. Keys count, since some tools map paths to contents."""
    if not text.lstrip().startswith(("{", "[", '"')):
        return rewrite(text)

    def rewritten(literal: re.Match[str]) -> str:
        try:
            before = json.loads(f'"{literal[1]}"', strict=False)
        except ValueError:
            return f'"{rewrite(literal[1])}{literal[2]}'
        after = rewrite(before)
        return literal[0] if after == before else decode(dumps(after))[:-1] + literal[2]

    return _LITERAL.sub(rewritten, text)


def in_free_text(text: str, rewrite: Rewrite) -> str:
    return rewrite(text)


def in_value(value: Any, rewrite: Rewrite) -> Any:
    before = decode(dumps(value))
    after = in_json_text(before, rewrite)
    return value if after == before else loads(after)
