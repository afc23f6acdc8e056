"""What a response says about its price, beyond its token totals."""

from dataclasses import dataclass
from typing import Any

from ctxproxy.dialects.shapes import as_dict, as_text
from ctxproxy.jsonio import Json

_TIERS = ("flex", "priority", "fast", "ultrafast")
_MOST_TOKENS = 10**12
_MOST_DOLLARS = 10**6
_TICKS_PER_DOLLAR = 10**10


@dataclass(frozen=True, slots=True)
class Round:
    """One pass through a model. A call has several where the server compacts, runs tools or asks an advisor."""

    input: int
    """The whole prompt, cached parts included."""
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0
    """The part of `cache_write` that is kept for an hour."""
    output: int = 0
    model: str | None = None
    """Where it may not be the call's own."""


@dataclass(frozen=True, slots=True)
class Billing:
    rounds: tuple[Round, ...] = ()
    """Empty where the call's totals say it all."""
    tier: str = ""
    """Empty for the standard one."""
    regional: bool = False
    """The model had to run in one country."""
    searches: int = 0
    cost: float | None = None
    """In dollars, where the host reports what it charged."""

    @classmethod
    def of(cls, stored: Json) -> "Billing":
        return cls(**{**stored, "rounds": tuple(Round(**each) for each in stored["rounds"])})

    def or_none(self) -> "Billing | None":
        """None for a plain call, which most are."""
        return None if self == Billing() else self


def count(value: Any) -> int:
    return value if type(value) is int and 0 < value < _MOST_TOKENS else 0


def tier_named(value: Any) -> str:
    name = as_text(value).lower().removeprefix("on_demand_")
    return name if name in _TIERS else ""


def reported_cost(usage: Json) -> float | None:
    """As OpenRouter and other gateways, Perplexity and xAI report it."""
    if (ticks := usage.get("cost_in_usd_ticks")) is not None and count(ticks):
        return count(ticks) / _TICKS_PER_DOLLAR
    given = usage.get("cost")
    cost = _dollars(as_dict(given).get("total_cost", given))
    if cost is None or not usage.get("is_byok"):
        return cost
    # With the user's own key, `cost` is only the gateway's fee.
    upstream = _dollars(as_dict(usage.get("cost_details")).get("upstream_inference_cost"))
    return None if upstream is None else cost + upstream


def _dollars(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value < _MOST_DOLLARS else None
