"""The tokens that a response was billed for."""

from ctxproxy.dialects.billing import Billing, Round, count, reported_cost, tier_named
from ctxproxy.dialects.exchange import Usage
from ctxproxy.dialects.shapes import as_count, as_dict, as_text, dicts, total
from ctxproxy.jsonio import Json

_PROMPT_PARTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_ANSWERS = ("message", "fallback_message")


def usage_of(body: Json) -> Usage:
    usage = as_dict(body.get("usage"))
    # The totals leave out compaction and advisors, which only this list has.
    iterations = _billed(dicts(usage.get("iterations")))
    rounds = tuple(map(_round, iterations or [usage]))
    billing = Billing(
        rounds if len(rounds) > 1 or rounds[0].cache_write_1h or rounds[0].model else (),
        # The `priority` of `service_tier` is capacity bought ahead, which has no price of its own.
        tier=tier_named(usage.get("speed")),
        regional=usage.get("inference_geo") == "us",
        searches=count(as_dict(usage.get("server_tool_use")).get("web_search_requests")),
        cost=reported_cost(usage),
    ).or_none()
    prompt = total(*map(usage.get, _PROMPT_PARTS))
    read, written = (as_count(usage.get(part)) for part in _PROMPT_PARTS[1:])
    context = rounds[-1].input if iterations else prompt
    return Usage(prompt, read, written, as_count(usage.get("output_tokens")), context, billing)


def _billed(iterations: list[Json]) -> list[Json]:
    """With the one that gave the answer last. A model that declined before any output is taken as free."""
    if any(each.get("type") == "fallback_message" for each in iterations):
        iterations = [each for each in iterations if each.get("type") != "message" or each.get("output_tokens")]
    return sorted(iterations, key=lambda each: each.get("type") in _ANSWERS)


def _round(usage: Json) -> Round:
    fresh, read, written = (count(usage.get(part)) for part in _PROMPT_PARTS)
    for_an_hour = min(count(as_dict(usage.get("cache_creation")).get("ephemeral_1h_input_tokens")), written)
    model = as_text(usage.get("model")) or None
    return Round(fresh + read + written, read, written, for_an_hour, count(usage.get("output_tokens")), model)
