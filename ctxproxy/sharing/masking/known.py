"""The secrets met so far, and finding them in text at a cost that does not grow with their number."""

import re
from base64 import b64encode
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from urllib.parse import quote, unquote

from ctxproxy import jsonio

_HEAD = 6
"""A secret is looked for by so many characters of its start."""
_LONGEST = 128
"""A longer secret is kept as pieces of this length."""
_FEW = 200
"""Up to so many heads, one search for each is quicker than one look at each character."""
_SHORTEST_PART = 3
_KEY_LINE = re.compile(r"[A-Za-z0-9+/]{40,}=*")
_CUT = re.compile(r"…|(?<=[^\s.]{6})\.\.\.(?![\w.])|\n\n\[This output has about [^\n]{1,1000}\]\n\n")
"""Where a text was shortened: by a message's ellipsis, or by the guard."""
_TO_SPACE = re.compile(r"[^\s…]*")


class KnownSecrets:
    def __init__(self) -> None:
        self._wholes: dict[str, str] = {}
        """Each spelling or piece, and the secret that it stands for."""
        self._parts: dict[str, str] = {}
        """The same for what cuts have left."""
        self._everywhere: set[str] = set()
        self._heads: set[str] = set()
        self._sorted: tuple[list[str], list[str], list[str]] | None = None

    def add(self, secret: str, *, everywhere: bool) -> None:
        """One that is not masked `everywhere` is still masked where a cut went through it."""
        if secret in (self._everywhere if everywhere else self._wholes):
            return
        self._sorted = None
        # A private key comes back with other line numbers, or in part.
        lines = _KEY_LINE.findall(secret) if len(secret) > _LONGEST else []
        whole = self._wholes.setdefault(secret, self.whole(secret))
        for spelling in (*_spellings(secret), *lines):
            for at in range(0, len(spelling), _LONGEST):
                piece = spelling[: at + _LONGEST][-_LONGEST:]
                self._wholes.setdefault(piece, whole)
                if everywhere and len(piece) >= _HEAD:
                    self._everywhere.add(piece)
                    self._heads.add(piece[:_HEAD])

    def whole(self, found: str) -> str:
        line = _KEY_LINE.search(found)
        return self._wholes.get(found) or self._parts.get(found) or self._wholes.get(line[0] if line else "", found)

    def spans(self, text: str) -> Iterator[tuple[int, int]]:
        if self._sorted is None:
            pieces = [each for each in self._wholes if len(each) <= _LONGEST]
            self._sorted = sorted(self._everywhere), sorted(pieces), sorted(each[::-1] for each in pieces)
        everywhere, forwards, backwards = self._sorted
        for at in self._starts(text):
            found = _longest_prefix(everywhere, text[at : at + _LONGEST])
            if found and not _is_inside_a_word(text, at, found):
                yield at, at + len(found)
        for cut in _CUT.finditer(text) if forwards else ():
            start, end = cut.span()
            # Three dots also end ordinary sentences.
            shortest = _HEAD if cut[0] == "..." else _SHORTEST_PART
            for length, piece in _cut_part(forwards, text[max(start - _LONGEST, 0) : start], shortest):
                self._parts[piece[:length]] = self._wholes[piece]
                yield start - length, start
            for length, piece in _cut_part(backwards, text[end : end + _LONGEST][::-1], shortest):
                self._parts[piece[:length][::-1]] = self._wholes[piece[::-1]]
                yield end, end + length

    def _starts(self, text: str) -> Iterator[int]:
        if len(self._heads) > min(_FEW, len(text)):
            yield from (at for at in range(len(text)) if text[at : at + _HEAD] in self._heads)
            return
        for head in self._heads:
            at = -1
            while (at := text.find(head, at + 1)) >= 0:
                yield at


def _spellings(secret: str) -> set[str]:
    """As it is, in JSON, in a URL and in base64."""
    raw = jsonio.encode(secret)
    escaped = jsonio.decode(jsonio.dumps(secret))[1:-1]
    return {secret, escaped, escaped.replace("/", "\\/"), quote(raw, safe=""), unquote(secret), b64encode(raw).decode()}


def _longest_prefix(ordered: list[str], text: str) -> str | None:
    """The longest of these that the text starts with."""
    while len(text) >= _HEAD and (at := bisect_right(ordered, text)):
        if text.startswith(ordered[at - 1]):
            return ordered[at - 1]
        pairs = enumerate(zip(text, ordered[at - 1], strict=False))
        text = text[: next(place for place, (ours, theirs) in pairs if ours != theirs)]
    return None


def _is_inside_a_word(text: str, at: int, found: str) -> bool:
    """A password that is a short word or a number may be part of an innocent longer one."""
    is_alike = str.isalpha if found.isalpha() else str.isdigit if found.isdigit() else None
    if is_alike is None or len(found) >= 2 * _HEAD:
        return False
    end, follows_escape = at + len(found), text[max(at - 2, 0) : at - 1] in ("\\", "-")
    return (is_alike(text[at - 1 : at]) and not follows_escape) or is_alike(text[end : end + 1])


def _cut_part(ordered: list[str], before: str, shortest: int) -> Iterator[tuple[int, str]]:
    """The longest end of this text that is the start of one of these, if there is one: its length, and which."""
    word = _TO_SPACE.match(before[::-1])
    for length in range(word.end() if word else 0, shortest - 1, -1):
        at = bisect_left(ordered, before[-length:])
        if at < len(ordered) and ordered[at].startswith(before[-length:]):
            yield length, ordered[at]
            return
