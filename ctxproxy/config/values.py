"""Reading one setting's value as people write it, whether it comes from TOML, a variable or a flag.

Each reader raises `Refused`, whose text completes a sentence that starts with the setting's name.
"""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

NO_LIMIT = 10**18
"""What a limit that is off becomes: past any real count, and still a 64-bit number when doubled."""

_YES, _NO = ("true", "yes", "on"), ("false", "no", "off")
_AMOUNT = re.compile(r"([1-9]\d{0,2}(?:[, ]\d{3})+|\d[\d_]*\.?\d*(?:e[+-]?\d\d?)?|\.\d+) ?([a-z%]*)", re.ASCII)
_BETWEEN_MEMBERS = re.compile(r"\n|,(?![^{}]*\})")
"""Not the comma of `*.{pem,key}`."""
_BETWEEN_URLS = re.compile(r"[,\s]+(?=[\w+-]+://)")
_MODEL_KEYS = ("input", "output", "cache_read", "cache_write", "cache_write_1h", "window")

COUNTS = {"k": 10**3, "m": 10**6}
BYTES = {"b": 1} | {
    letter + ending: base**power
    for power, letter in enumerate("kmgt", 1)
    for ending, base in (("", 1000), ("b", 1000), ("i", 1024), ("ib", 1024))
}


class Refused(ValueError):
    pass


@dataclass(frozen=True)
class Amount:
    """A number, perhaps with a unit."""

    expected: str
    units: Mapping[str, float] = field(default_factory=dict)
    off: float | None = NO_LIMIT
    """What 0 stands for. None where it is a plain 0, and the setting cannot be turned off."""
    on: float | None = None
    """What `true` stands for."""
    least: float = 0
    most: float = float("inf")
    ceiling: float = NO_LIMIT
    """A larger value is accepted, and counts as this."""
    whole: bool = True

    def __call__(self, value: object) -> float:
        written = str(value).strip().lower()
        if self.on is not None and (written in _YES or (written == "1" and self.least > 1)):
            return self.on
        if self.off is not None and written in _NO:
            return min(self.off, self.ceiling)
        if self.off == NO_LIMIT and written in ("unlimited", "forever"):
            return self.ceiling
        number = self._number(written)
        if number == 0:
            return min(self.off or 0, self.ceiling)
        if number < self.least:
            raise Refused(f"cannot be as small as {written}. It must be at least {self.least:,}: {self.expected}")
        return min(int(number) if self.whole else float(number), self.ceiling)

    def _number(self, written: str) -> Decimal:
        found = _AMOUNT.fullmatch(written)
        if found and (not found[2] or found[2] in self.units):
            number = Decimal(re.sub("[, _]", "", found[1])) * Decimal(str(self.units.get(found[2], 1)))
            # "20.000" is twenty thousand to some, and twenty to others.
            is_fraction = "." in found[1] and not found[2] and (number != int(number) or written.endswith(".000"))
            if number <= self.most and not (self.whole and (is_fraction or 0 < number < 1)):
                return number
        raise Refused(f"must be {self.expected}")


def switch(value: object) -> bool:
    written = str(value).strip().lower()
    if written not in ("1", "0", *_YES, *_NO):
        raise Refused("must be true or false")
    return written in ("1", *_YES)


def text(value: object) -> str:
    if type(value) not in (str, int):
        raise Refused("must be text")
    return str(value).strip()


def web_address(value: object) -> str:
    if not re.fullmatch(r"https?://\S+", written := text(value)):
        raise Refused("must be a URL that starts with https:// or http://")
    return written.rstrip("/")


def strings(value: object) -> tuple[str, ...]:
    """A list, or one string with commas between its members."""
    if isinstance(value, str):
        value = _json(value) if re.match(r"""\s*\[\s*["'\]]""", value) else _BETWEEN_MEMBERS.split(value)
    if not isinstance(value, list) or not all(isinstance(member, str) for member in value):
        raise Refused('must be a list of strings, such as ["a", "b"]')
    return tuple(member.strip() for member in value if member.strip())


def urls(value: object) -> tuple[str, ...]:
    """A URL may have commas of its own."""
    if isinstance(value, str) and not value.lstrip().startswith("["):
        value = _BETWEEN_URLS.split(value.strip(", "))
    return strings(value)


_PRICE = Amount("a number of dollars for a million tokens", off=None, whole=False)
_WINDOW = Amount('a number of tokens, such as 200000 or "200k"', COUNTS, off=None, least=1000)


def models(value: object) -> dict[str, dict[str, float]]:
    table = _json(value) if isinstance(value, str) else value
    expected = f"must be a table for each model, with numbers for any of {', '.join(_MODEL_KEYS)}"
    if not isinstance(table, dict) or not all(isinstance(entry, dict) for entry in table.values()):
        raise Refused(expected)
    read: dict[str, dict[str, float]] = {model: {} for model in table}
    for model, entry in table.items():
        for key, each in entry.items():
            if isinstance(each, dict):
                raise Refused(f'{expected}. A name with a dot needs quotes: [models."{model}.{key}"]')
            if key not in _MODEL_KEYS:
                raise Refused(f"{expected}. {key!r} is none of them, and other settings go above the first table")
            try:
                read[model][key] = (_WINDOW if key == "window" else _PRICE)(each)
            except Refused as refusal:
                raise Refused(f"has {key} for {model}, which {refusal}") from None
    return read


def _json(written: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(written)
    return None
