"""What tokens cost at API prices, and how many fit."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, TypedDict

_MILLION = 1_000_000
_CLAUDE_WINDOW = 200_000
_LARGE_CLAUDE = re.compile(r"claude-[a-z]+-([5-9]|[1-9][0-9])(?![0-9])")
"""From the fifth generation on, a million tokens need no asking."""
_KINDS = ("input", "output", "cache_read", "cache_write")


class Listing(TypedDict):
    """A model's entry in the price list, as plain data. An unknown model has no prices and no window."""

    prices: dict[str, list[tuple[int, float]]]
    """By kind of token: from which size of prompt on each price per million holds, ascending."""
    window: int | None


@dataclass(frozen=True)
class Rates:
    """Dollars per token."""

    input: float
    output: float
    cache_read: float
    cache_write: float

    def cost(self, prompt: int, cache_read: int = 0, cache_write: int = 0, output: int = 0) -> float:
        """`prompt` includes the cached parts."""
        uncached = max(prompt - cache_read - cache_write, 0)
        return (
            uncached * self.input + cache_read * self.cache_read + cache_write * self.cache_write + output * self.output
        )


@lru_cache(maxsize=256)
def listing_of(model: str) -> Listing:
    from genai_prices import Usage, calc_price

    # Some providers charge less at night. The answer is kept, so it must not depend on the hour.
    noon = datetime.now(UTC).replace(hour=12)
    for provider in (None, "openrouter", "aws"):
        try:
            found = calc_price(Usage(), model, provider_id=provider, genai_request_timestamp=noon)
        except LookupError:
            continue
        prices = {kind: getattr(found.model_price, f"{kind}_mtok", None) for kind in _KINDS}
        tiers = {kind: _tiers(price) for kind, price in prices.items() if price is not None}
        return Listing(prices=tiers, window=found.model.context_window)
    return Listing(prices={}, window=None)


class Prices:
    """`overrides` is the `models` setting: dollars per million tokens, and `window`, by model."""

    def __init__(
        self, overrides: Mapping[str, Mapping[str, float]], look_up: Callable[[str], Listing] = listing_of
    ) -> None:
        self._overrides, self._look_up = overrides, look_up
        self._tiers: dict[str | None, list[tuple[int, Rates | None]]] = {}

    def rates(self, model: str | None, prompt: int = 0) -> Rates | None:
        """Some models cost more once the prompt passes a size."""
        if model not in self._tiers:
            self._tiers[model] = self._tiers_of(model)
        for start, rates in self._tiers[model]:
            if start <= prompt:
                return rates
        return None

    def window(self, model: str | None, betas: str = "", context: int = 0) -> int | None:
        if given := self._overrides.get(model or "", {}).get("window"):
            return int(given)
        if model and "claude" in model:
            # The price list gives the largest window, which older Claude models have only on request.
            is_large = _LARGE_CLAUDE.search(model) or "context-1m" in betas or context > _CLAUDE_WINDOW
            return _MILLION if is_large else _CLAUDE_WINDOW
        return self._look_up(model)["window"] if model else None

    def _tiers_of(self, model: str | None) -> list[tuple[int, Rates | None]]:
        """From which size of prompt on each set of rates holds, descending."""
        given = self._overrides.get(model or "", {})
        listed = self._look_up(model)["prices"] if model and "input" not in given else {}

        def at(prompt: int) -> Rates | None:
            per_million = {kind: price for kind, tiers in listed.items() for start, price in tiers if start <= prompt}
            per_million.update(given)
            if "input" not in per_million:
                return None
            return Rates(*(per_million.get(kind, per_million["input"]) / _MILLION for kind in _KINDS))

        starts = {0, *(start for tiers in listed.values() for start, _ in tiers)}
        return [(start, at(start)) for start in sorted(starts, reverse=True)]


def _tiers(price: Any) -> list[tuple[int, float]]:
    if not hasattr(price, "tiers"):
        return [(0, float(price))]
    return [(0, float(price.base)), *sorted((tier.start + 1, float(tier.price)) for tier in price.tiers)]
