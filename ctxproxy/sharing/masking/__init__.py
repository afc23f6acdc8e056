"""The one masking pass for all that leaves the machine: alerts, spans and exports."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from ctxproxy import jsonio
from ctxproxy.dialects.redacting import JSON_IN_A_STRING
from ctxproxy.sharing.masking import assignments, judging, places, tokens
from ctxproxy.sharing.masking.judging import MASK
from ctxproxy.sharing.masking.known import KnownSecrets

__all__ = ["MASK", "Masker"]

_SHORTEST_TEXT = 8
_PIECE, _MARGIN = 100_000, 16_000
"""A search holds Python's lock, so a proxy's threads search in pieces. The margin is for a secret at an end."""
_ESCAPE = re.compile(r"\\{1,8}(?:[nrt]|u001b\[[\d;]{0,20}m)|\x1b\[[\d;]{0,20}[mK]")
_ATTACHMENT = re.compile(r"(?:data:[\w/.+-]{1,100};base64,)?[A-Za-z0-9+/]{4000,}+=*")


class Masker:
    """Let it `learn` from everything first: a password that one file names is then masked where it stands alone."""

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._known = KnownSecrets()
        self._learned: dict[int, bool] = {}
        """By its hash, whether the rules found anything in a text."""
        self._numbers: dict[str, int] = {}
        for name, value in environ.items():
            self.learn(value)
            if judging.is_secret(name, value) and not judging.is_commonplace(value):
                self.add(value)

    @property
    def count(self) -> int:
        """How many different secrets it has masked."""
        return len(self._numbers)

    def add(self, secret: str) -> None:
        """Has this value masked wherever it occurs."""
        self._known.add(secret, everywhere=True)

    def learn(self, value: Any) -> None:
        """From text, a file's bytes, or a JSON value."""
        if isinstance(value, bytes):
            self.learn(value.decode("utf-8", "surrogateescape"))
        elif isinstance(value, str) and hash(value) not in self._learned:
            self._learned[hash(value)] = False
            for at in () if _ATTACHMENT.fullmatch(value) else range(0, len(value), _PIECE):
                piece = value[at : at + _PIECE + _MARGIN]
                for start, end in _found(piece):
                    self._learned[hash(value)] = True
                    self._learn_secret(piece[start:end])
        elif isinstance(value, dict):
            for name, each in value.items():
                if _is_secret_field(value, name):
                    self._learn_secret(each)
                self.learn(each)
        elif isinstance(value, list):
            for each in value:
                self.learn(each)

    def text(self, text: str) -> str:
        return self._replaced(text, self._spans(text))

    def start(self, text: str, length: int) -> str:
        """The first `length` characters, masked. A secret that the cut would go through is masked whole."""
        spans = self._spans(text[: length + _MARGIN])
        return self._replaced(text[:length], [span for span in spans if span[0] < length])

    def cut_text(self, text: str) -> str:
        """For the start of a longer text, which may end inside a secret."""
        return self._replaced(text, self._spans(text + "…"))

    def json(self, value: Any) -> Any:
        if isinstance(value, str):
            return value if _ATTACHMENT.fullmatch(value) else self.text(value)
        if isinstance(value, dict):
            return {self.text(name) if len(name) > 19 else name: self._field(value, name) for name in value}
        return [self.json(each) for each in value] if isinstance(value, list) else value

    def file(self, content: bytes) -> bytes:
        """A binary file keeps its length, and so its offsets."""
        text = content.decode("utf-8", "surrogateescape")
        return self._replaced(text, self._spans(text), keep_length=b"\0" in content).encode("utf-8", "surrogateescape")

    def _learn_secret(self, secret: str) -> None:
        self._known.add(secret, everywhere=judging.is_distinctive(secret))

    def _field(self, fields: dict[str, Any], name: str) -> Any:
        value = fields[name]
        if _is_secret_field(fields, name):
            return self._replaced(value, [(0, len(value))])
        if name == JSON_IN_A_STRING and isinstance(value, str):
            with suppress(ValueError):
                masked = self.json(parsed := jsonio.loads(jsonio.encode(value)))
                return value if masked == parsed else jsonio.decode(jsonio.dumps(masked))
        return self.json(value)

    def _spans(self, text: str) -> list[tuple[int, int]]:
        found = _found(text) if self._learned.get(hash(text), True) else ()
        return [*found, *self._known.spans(text)]

    def _replaced(self, text: str, spans: list[tuple[int, int]], *, keep_length: bool = False) -> str:
        merged: list[list[int]] = []
        for start, end in sorted(spans):
            if merged and start <= merged[-1][1]:
                merged[-1][1] = max(merged[-1][1], end)
            else:
                merged.append([start, end])
        pieces, done = [], 0
        for start, end in merged:
            found = text[start:end]
            number = self._numbers.setdefault(self._known.whole(found), len(self._numbers) + 1)
            stars = "*" * len(found.encode("utf-8", "surrogateescape")) if keep_length else ""
            pieces += [text[done:start], stars or f"{MASK}-{number}"]
            done = end
        return "".join([*pieces, text[done:]])


def _found(text: str) -> Iterator[tuple[int, int]]:
    """What the rules find. They read a copy of the same length, in which escapes and colours are white space."""
    if len(text) >= _SHORTEST_TEXT:
        plain = _ESCAPE.sub(lambda found: ("\n" if found[0][-1] == "n" else " ").ljust(len(found[0])), text)
        for start, end in (*tokens.spans(plain), *places.spans(plain), *assignments.spans(plain, text)):
            if not text.startswith(MASK, start):
                yield start, end


def _is_secret_field(fields: dict[str, Any], name: str) -> bool:
    """By its own name, or in a pair such as {"name": "DB_PASSWORD", "value": "…"}."""
    label = (fields.get("name") or fields.get("key") or name) if name == "value" else name
    return isinstance(fields[name], str) and isinstance(label, str) and judging.is_secret(label, fields[name])
