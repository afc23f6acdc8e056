"""What tokens cost at API prices, and how many fit."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

_MILLION = 1_000_000
_CLAUDE_WINDOW = 200_000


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


class Prices:
    """`overrides` is the `models` setting: dollars per million tokens, and `window`, by model."""

    def __init__(self, overrides: Mapping[str, Mapping[str, float]]) -> None:
        self._overrides = overrides

    def rates(self, model: str | None, prompt: int = 0) -> Rates | None:
        """Some models cost more once the prompt passes a size."""
        given = self._overrides.get(model or "", {})
        listed = _listed(model) if model and "input" not in given else None
        per_million = {**({key: _tier(price, prompt) for key, price in listed[0].items()} if listed else {}), **given}
        if "input" not in per_million:
            return None
        rates = (per_million.get(key, per_million["input"]) for key in ("input", "output", "cache_read", "cache_write"))
        return Rates(*(rate / _MILLION for rate in rates))

    def window(self, model: str | None, betas: str = "", context: int = 0) -> int | None:
        if given := self._overrides.get(model or "", {}).get("window"):
            return int(given)
        if model and "claude" in model:
            # The price list gives the largest window, which most Claude models have only on request.
            return _MILLION if "context-1m" in betas or context > _CLAUDE_WINDOW else _CLAUDE_WINDOW
        listed = _listed(model) if model else None
        return listed[1] if listed else None


@lru_cache(maxsize=256)
def _listed(model: str) -> tuple[dict[str, Any], int | None] | None:
    from genai_prices import Usage, calc_price

    for provider in (None, "openrouter", "aws"):
        try:
            found = calc_price(Usage(), model, provider_id=provider)
        except LookupError:
            continue
        prices = {
            key: getattr(found.model_price, f"{key}_mtok", None)
            for key in ("input", "output", "cache_read", "cache_write")
        }
        return {key: price for key, price in prices.items() if price is not None}, found.model.context_window
    return None


def _tier(price: Any, prompt: int) -> float:
    if not hasattr(price, "tiers"):
        return float(price)
    return float(next((tier.price for tier in reversed(price.tiers) if prompt > tier.start), price.base))
