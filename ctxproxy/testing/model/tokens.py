"""Token counts, and a prompt cache to report them against."""

import hashlib
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from ctxproxy import jsonio

IMAGE_TOKENS = 1500
_IMAGE_TYPES = ("image", "image_url", "input_image")
_UNCOUNTED = {"type", "role", "id", "signature", "thoughtSignature", "encrypted_content", "cache_control"}


def count_tokens(value: Any) -> int:
    return -(-_characters(value) // 4)


def _characters(value: Any) -> int:
    if isinstance(value, str):
        return len(value)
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
        self.skipped = 0.0
        """Seconds by which its clock is ahead of the real one."""
        self._entries: dict[str, tuple[float, float]] = {}
        """By the prefix's digest: when it was last used, and how long it lives after that."""

    def write(self, prefix: Prefix, lifetime: float) -> None:
        self._entries[prefix.digest] = time.monotonic() + self.skipped, lifetime

    def holds(self, prefix: Prefix) -> bool:
        used, lifetime = self._entries.get(prefix.digest, (0, 0))
        return time.monotonic() + self.skipped - used < lifetime

    def knows(self, prefix: Prefix) -> bool:
        """Whether it was ever written."""
        return prefix.digest in self._entries

    def read(self, candidates: Iterable[Prefix]) -> int:
        """The size of the longest one that is cached. A hit renews it."""
        hit = max(filter(self.holds, candidates), key=lambda prefix: prefix.tokens, default=None)
        if hit is None:
            return 0
        self.write(hit, self._entries[hit.digest][1])
        return hit.tokens

    def automatic(self, prefixes: Sequence[Prefix], minimum: int, lifetime: float, step: int = 1) -> Usage:
        """The cache of Google and of OpenAI's older models: every prefix is kept, with no markers."""
        long_enough = [prefix for prefix in prefixes if prefix.tokens >= minimum]
        read = self.read(long_enough)
        for prefix in long_enough:
            self.write(prefix, lifetime)
        return Usage(prefixes[-1].tokens, read - read % step)


def prefixes_of(scope: Any, parts: Iterable[Any]) -> list[Prefix]:
    """One for each part, which ends with it. Requests share a cache only within one `scope`."""
    return list(accumulate(parts, Prefix.plus, initial=Prefix(digest(scope))))[1:]
