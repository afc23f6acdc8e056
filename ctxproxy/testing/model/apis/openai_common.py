"""What OpenAI's two APIs share: the error body and the cache."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from ctxproxy.jsonio import Json
from ctxproxy.testing.model.apis.base import Rejected
from ctxproxy.testing.model.tokens import PromptCache, Usage, prefixes_of

MAX_BYTES = 512 * 2**20
_MINIMUM_CACHED = 1024
_FIRST_WITH_BREAKPOINTS = (5, 6)
_MOST_WRITES = 4
_MATCHED_BREAKPOINTS = 80
_IN_MEMORY_LIFE, _BREAKPOINT_LIFE, _EXTENDED_LIFE = 600, 1800, 24 * 3600
_ERROR_CODES = {401: "invalid_api_key", 429: "rate_limit_exceeded"}


def error_body(error: Rejected) -> Json:
    kind = "server_error" if error.status >= 500 else "invalid_request_error"
    code = error.code or _ERROR_CODES.get(error.status)
    return {"error": {"message": error.message, "type": kind, "param": None, "code": code}}


def cached_usage(cache: PromptCache, model: str, body: Json, parts: Iterable[Any], items: Sequence[Json]) -> Usage:
    """`parts` is the whole prompt as the cache sees it, and ends with one part for each of `items`."""
    prefixes = prefixes_of((model, body.get("prompt_cache_key")), parts)
    version = re.search(r"gpt-(\d+)(?:\.(\d+))?", model)
    if not version or (int(version[1]), int(version[2] or 0)) < _FIRST_WITH_BREAKPOINTS:
        lifetime = _IN_MEMORY_LIFE if body.get("prompt_cache_retention") == "in_memory" else _EXTENDED_LIFE
        return cache.automatic(prefixes, _MINIMUM_CACHED, lifetime, step=128)

    ends = prefixes[len(prefixes) - len(items) :]
    marked = [end for end, item in zip(ends, items, strict=True) if _has_breakpoint(item)]
    if (body.get("prompt_cache_options") or {}).get("mode") != "explicit":
        marked.append(prefixes[-1])
    marked = [prefix for prefix in marked[-_MOST_WRITES:] if prefix.tokens >= _MINIMUM_CACHED]
    if not marked:
        return Usage(prefixes[-1].tokens)
    read = cache.read([prefix for prefix in prefixes if cache.knows(prefix)][-_MATCHED_BREAKPOINTS:])
    for prefix in marked:
        cache.write(prefix, _BREAKPOINT_LIFE)
    return Usage(prefixes[-1].tokens, read, max(marked[-1].tokens - read, 0))


def _has_breakpoint(item: Json) -> bool:
    parts = item.get("content") or item.get("output")
    return isinstance(parts, list) and any("prompt_cache_breakpoint" in part for part in parts)


def content_parts(content: Any) -> list[Any]:
    """A message's content in one form, whether it came as a string or as a list, with or without annotations."""
    if isinstance(content, str):
        return [content] if content else []
    return [part.get("text", part) for part in content or []]
