"""Token counts, and a prompt cache to report them against."""

import hashlib
import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ctxproxy import jsonio

IMAGE_TOKENS = 1500
_IMAGE_TYPES = ("image", "image_url", "input_image")
_UNCOUNTED = {"type", "role", "id", "signature", "thoughtSignature", "encrypted_content", "cache_control"}


def count_tokens(value: Any) -> int:
    return -(-_characters(value) // 4)


def _characters(value: Any) -> int:
    if isinstance(value, list):
        return sum(map(_characters, value))
    if not isinstance(value, dict):
        return 0 if value is None else len(str(value))
    if value.get("type") in _IMAGE_TYPES or "inlineData" in value:
        return 4 * IMAGE_TOKENS
    return sum(_characters(inner) for key, inner in value.items() if key not in _UNCOUNTED)


def digest(*values: Any) -> str:
    return hashlib.sha256(jsonio.dumps(values, sort_keys=True)).hexdigest()[:16]


@dataclass(frozen=True)
class Prefix:
    digest: str
    tokens: int = 0

    def plus(self, part: Any) -> "Prefix":
        return Prefix(digest(self.digest, part), self.tokens + count_tokens(part))


@dataclass(frozen=True)
class Usage:
    total: int
    read: int = 0
    written: int = 0
    written_1h: int = 0
    """The part of `written` that is kept for an hour."""

    def reported_as(self, total: int | None) -> "Usage":
        if total is None:
            return self
        read = min(self.read, total)
        return Usage(total, read, min(self.written, total - read), min(self.written_1h, total - read))


class PromptCache:
    def __init__(self) -> None:
        self._entries: dict[str, tuple[float, float]] = {}

    def write(self, prefix: Prefix, lifetime: float) -> None:
        self._entries[prefix.digest] = time.monotonic(), lifetime

    def read(self, candidates: Iterable[Prefix]) -> int:
        """The size of the longest one that is cached. A hit renews it."""
        for prefix in sorted(candidates, key=lambda prefix: -prefix.tokens):
            written, lifetime = self._entries.get(prefix.digest, (0, 0))
            if time.monotonic() - written < lifetime:
                self.write(prefix, lifetime)
                return prefix.tokens
        return 0

    def automatic(self, scope: Any, parts: Iterable[Any], minimum: int, step: int = 1) -> Usage:
        """The cache of OpenAI and Google: every prefix is kept, with no markers."""
        prefixes = [Prefix(digest(scope))]
        for part in parts:
            prefixes.append(prefixes[-1].plus(part))
        long_enough = [prefix for prefix in prefixes if prefix.tokens >= minimum]
        read = self.read(long_enough)
        for prefix in long_enough:
            self.write(prefix, 1800)
        return Usage(prefixes[-1].tokens, read - read % step)
