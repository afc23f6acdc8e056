"""What a body may not exceed and still be recorded. All lie far above a million-token request with images."""

from itertools import accumulate

LARGEST_BODY = 128 * 2**20
"""In bytes, decompressed. Anthropic accepts 32 MB."""
MOST_VALUES = 4_000_000
"""Parsed, each takes tens of bytes, however few it took on the wire."""
DEEPEST_NESTING = 200

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STEP = dict(zip(b"[{]}", (1, 1, -1, -1), strict=True))


class Unreadable(Exception):
    """Its message completes "ctxproxy cannot read the body, since"."""


def too_large() -> Unreadable:
    return Unreadable(f"it is larger than {LARGEST_BODY // 2**20} MB")


def check_size(content: bytes) -> None:
    if len(content) > LARGEST_BODY:
        raise too_large()
    if len(content) > MOST_VALUES and sum(map(content.count, (b",", b"[", b"{"))) > MOST_VALUES:
        raise Unreadable(f"it holds more than {MOST_VALUES:,} commas and brackets")


def check_nesting(content: bytes) -> None:
    if content[:1024].lstrip()[:1] not in (b"{", b"["):
        return
    structure = content.replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
    # Most strings are empty by now. Dropping them first keeps the list of pieces short.
    brackets = b"".join(structure.replace(b'""', b"").split(b'"')[::2])
    if max(accumulate(map(_STEP.__getitem__, brackets)), default=0) > DEEPEST_NESTING:
        raise Unreadable(f"it is nested more than {DEEPEST_NESTING} levels deep")
