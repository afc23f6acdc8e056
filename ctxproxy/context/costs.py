"""What the prompt cache makes of a cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ctxproxy.context.prices import Rates

_SURELY_CACHEABLE = 4096


@dataclass(frozen=True)
class Bill:
    """One call's prompt, as the provider reported it."""

    prompt: int
    cache_read: int
    cache_write: int
    rates: Rates | None
    cache_write_1h: int = 0

    def write_rate(self, rates: Rates) -> float:
        """For what is new in a conversation. One-hour entries come first, so that is short-lived if anything is."""
        return rates.cache_write_1h if self.cache_write_1h >= self.cache_write > 0 else rates.cache_write


def carrying_cost(tokens: int, bills: Sequence[Bill]) -> float | None:
    """What these calls paid for an output that came at the end of the first. None if one of them has no price."""
    cost = 0.0
    for at, bill in enumerate(bills):
        if bill.rates is None:
            return None
        before = bills[at - 1].prompt if at else bill.prompt
        # Counted from the end of the prompt before, since an edit further up may have moved the output.
        end = min(bills[0].prompt, before, bill.prompt)
        cached = min(max(bill.cache_read - (end - tokens), 0), tokens)
        fresh_rate = bill.write_rate(bill.rates) if bill.cache_write else bill.rates.input
        cost += cached * bill.rates.cache_read + (tokens - cached) * fresh_rate
    return cost


def uses_cache(bills: Sequence[Bill]) -> bool:
    """Taken for granted until a call that could have had a hit shows no sign of a cache."""
    could_hit = any(before.prompt > _SURELY_CACHEABLE for before, _ in pairwise(bills))
    return not could_hit or any(bill.cache_read or bill.cache_write for bill in bills)
