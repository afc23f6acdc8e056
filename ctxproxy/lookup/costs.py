"""What calls cost. Every figure in dollars for a recorded call comes from here."""

from collections.abc import Sequence

from ctxproxy.context.prices import Prices, Terms
from ctxproxy.dialects.billing import Billing, Round
from ctxproxy.store import Frame
from ctxproxy.store.tables.billed import Billed

_PLAIN = Billing()


def cost_of(prices: Prices, frame: Frame | Billed) -> float | None:
    billing = frame.billing or _PLAIN
    if billing.cost is not None or frame.input_tokens is None:
        return billing.cost
    terms, cost, search = terms_of(frame), 0.0, 0.0
    for each in rounds_of(frame):
        rates = prices.rates(each.model or frame.model, each.input, terms)
        if rates is None:
            return None
        cost += rates.cost(each.input, each.cache_read, each.cache_write, each.output, each.cache_write_1h)
        search = rates.search
    return cost + billing.searches * search


def total_cost(prices: Prices, frames: Sequence[Frame | Billed]) -> float | None:
    """None unless every call that reported its usage has a price."""
    costs = [cost_of(prices, frame) for frame in frames if frame.input_tokens is not None]
    return round(sum(cost or 0 for cost in costs), 6) if costs and None not in costs else None


def terms_of(frame: Frame | Billed) -> Terms:
    billing = frame.billing or _PLAIN
    return Terms(frame.url, frame.ended, billing.tier, billing.regional)


def rounds_of(frame: Frame | Billed) -> Sequence[Round]:
    """The last one gave the answer."""
    if frame.billing and frame.billing.rounds:
        return frame.billing.rounds
    read, written = frame.cache_read_tokens or 0, frame.cache_write_tokens or 0
    return [Round(frame.input_tokens or 0, read, written, output=frame.output_tokens or 0)]
