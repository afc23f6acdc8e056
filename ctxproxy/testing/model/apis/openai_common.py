"""What OpenAI's two APIs share: the error body and the cache."""

import re
from collections.abc import Iterable
from typing import Any

from ctxproxy.jsonio import Json
from ctxproxy.testing.model.apis.base import Rejected
from ctxproxy.testing.model.tokens import PromptCache, Usage

MAX_BYTES = 512 * 2**20
_MINIMUM_CACHED = 1024
_FIRST_EXACT_CACHE = (5, 6)
_ERROR_CODES = {401: "invalid_api_key", 429: "rate_limit_exceeded"}


def error_body(error: Rejected) -> Json:
    kind = "server_error" if error.status >= 500 else "invalid_request_error"
    code = error.code or _ERROR_CODES.get(error.status)
    return {"error": {"message": error.message, "type": kind, "param": None, "code": code}}


def cached_usage(cache: PromptCache, model: str, body: Json, parts: Iterable[Any]) -> Usage:
    version = re.search(r"gpt-(\d+)(?:\.(\d+))?", model)
    exact = bool(version and (int(version[1]), int(version[2] or 0)) >= _FIRST_EXACT_CACHE)
    usage = cache.automatic((model, body.get("prompt_cache_key")), parts, _MINIMUM_CACHED, 1 if exact else 128)
    if exact and usage.total >= _MINIMUM_CACHED:
        return Usage(usage.total, usage.read, usage.total - usage.read)
    return usage


def content_parts(content: Any) -> list[Any]:
    """A message's content in one form, whether it came as a string or as a list, with or without annotations."""
    if isinstance(content, str):
        return [content] if content else []
    return [part.get("text", part) for part in content or []]
