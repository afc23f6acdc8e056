"""What tokens cost at API prices, and how many fit."""

import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ctxproxy.context.listings import Listing, Row, listing_of, plain_name

_MILLION = 1_000_000
_PRICE_PERIOD = 1800
"""Seconds. No price changes but on the half hour."""
_ORIGIN = re.compile(r"\w+://([^/?]*)(/[^/?]*)?")
_CLAUDE_WINDOW = 200_000
_LARGE_CLAUDE = re.compile(r"claude-((opus|sonnet)-4-[6-9]|[a-z]+-([5-9]|[1-9][0-9]))(?![0-9])")
"""These have a million tokens with no asking."""
_SAME_TIERS = {"fast": "priority", "priority": "fast"}
_TIER_FACTORS = {
    r"claude-opus-4-[67]": {"fast": 6.0},
    r"claude": {"fast": 2.0},
    r"gpt-\d|o\d": {"flex": 0.5, "priority": 2.0, "fast": 2.0},
    r"gemini": {"flex": 0.5, "priority": 1.8},
}
"""Times the standard price, where the list has none for the tier. The first family that fits counts."""
_REGIONAL_FACTOR = 1.1
_VERTEX_REGION = re.compile(r"https://([a-z0-9-]+-aiplatform|aiplatform\.\w+\.rep)\.googleapis\.com")
_HAS_REGIONAL_PRICE = re.compile(r"claude-[a-z]+-(4-[5-9]|[5-9])")


class Terms(NamedTuple):
    """What a price depends on, besides the model and the size of the prompt."""

    url: str = ""
    time: float | None = None
    """None for now."""
    tier: str = ""
    regional: bool = False


_STANDARD = Terms()


@dataclass(frozen=True)
class Rates:
    """Dollars for one token, or one search."""

    input: float
    output: float
    cache_read: float
    cache_write: float
    cache_write_1h: float
    search: float = 0.0

    def cost(self, prompt: int, cache_read: int = 0, cache_write: int = 0, output: int = 0, hourly: int = 0) -> float:
        """`prompt` includes the cached parts, and `cache_write` the `hourly` ones."""
        uncached = max(prompt - cache_read - cache_write, 0)
        written = (cache_write - hourly) * self.cache_write + hourly * self.cache_write_1h
        return uncached * self.input + cache_read * self.cache_read + written + output * self.output


class Prices:
    """`overrides` is the `models` setting: dollars per million tokens, and `window`, by model."""

    def __init__(
        self, overrides: Mapping[str, Mapping[str, float]], look_up: Callable[[str, str], Listing] = listing_of
    ) -> None:
        self._overrides, self._look_up = overrides, look_up
        self._by_size = lru_cache(maxsize=1024)(self._rates_by_size)

    def rates(self, model: str | None, prompt: int = 0, terms: Terms = _STANDARD) -> Rates | None:
        """Some models cost more once the prompt passes a size."""
        if not model:
            return None
        moment = time.time() if terms.time is None else terms.time
        by_size = self._by_size(model, origin_of(terms.url), moment // _PRICE_PERIOD, terms.tier, terms.regional)
        return next((rates for start, rates in by_size if start <= prompt), None)

    def given_window(self, model: str | None) -> int | None:
        return int(self._overrides.get(model or "", {}).get("window", 0)) or None

    def window(self, model: str | None, betas: str = "", context: int = 0, url: str = "") -> int | None:
        """The model's own. An agent may work to a smaller one."""
        if (given := self.given_window(model)) or not model:
            return given
        if "claude" in model:
            # The price list gives the largest window, which older Claude models have only on request.
            is_large = _LARGE_CLAUDE.search(plain_name(model)) or "context-1m" in betas or context > _CLAUDE_WINDOW
            return _MILLION if is_large else _CLAUDE_WINDOW
        return self._look_up(model, origin_of(url)).window

    def _rates_by_size(
        self, model: str, origin: str, period: float, tier: str, regional: bool
    ) -> list[tuple[int, Rates | None]]:
        """From which size of prompt on each set of rates holds, descending."""
        given, name = self._overrides.get(model, {}), plain_name(model)
        rows = [] if "input" in given else self._look_up(model, origin).rows
        rows = [row for row in rows if _holds(row, period * _PRICE_PERIOD)]
        listed = next((row.prices for row in reversed(rows) if not row.tier), {})
        factor = 1.0
        if tier:
            special = [row for each in (tier, _SAME_TIERS.get(tier)) for row in rows if row.tier == each]
            listed = listed | {kind: steps for row in reversed(special) for kind, steps in row.prices.items()}
            factors = next((each for family, each in _TIER_FACTORS.items() if re.match(family, name)), {})
            factor = 1.0 if special else factors.get(tier, 1.0)
        if rows and (regional or (_VERTEX_REGION.match(origin) and _HAS_REGIONAL_PRICE.match(name))):
            factor *= _REGIONAL_FACTOR

        def at(prompt: int) -> Rates | None:
            prices = {kind: price for kind, steps in listed.items() for start, price in steps if start <= prompt}
            prices.update(given)
            if "input" not in prices:
                return None
            prices.setdefault("cache_write_1h", 2 * prices["input"])
            kinds = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
            per_token = {kind: prices.get(kind, prices["input"]) * factor / _MILLION for kind in kinds}
            return Rates(**per_token, search=prices.get("search", 0) / 1000)

        starts = {0, *(start for steps in listed.values() for start, _ in steps)}
        return [(start, at(start)) for start in sorted(starts, reverse=True)]


@lru_cache(maxsize=256)
def origin_of(url: str) -> str:
    """As much of a URL as tells one provider from another."""
    found = _ORIGIN.match(url)
    return f"https://{found[1].lower()}{found[2] or '/'}" if found else ""


def _holds(row: Row, moment: float) -> bool:
    try:
        day, hour = time.strftime("%Y-%m-%d %H:%M", time.gmtime(moment)).split()
    except (OverflowError, OSError, ValueError):
        # An imported session may claim any time.
        return not row.when
    if ":" not in row.when:
        return row.when <= day
    start, end = row.when.split("-")
    return start <= hour < end if start <= end else not end <= hour < start
