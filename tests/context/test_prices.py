import json
from datetime import UTC, datetime

import pytest
from genai_prices import Usage, calc_price
from genai_prices.data import providers

from ctxproxy.context import listings
from ctxproxy.context.listings import listing_of
from ctxproxy.context.price_cache import PriceCache
from ctxproxy.context.prices import Prices, Terms

DAY = datetime(2026, 12, 28, 12, tzinfo=UTC)
BEDROCK = "https://bedrock-runtime.us-east-1.amazonaws.com/model"


def per_million(model, prompt=0, overrides=None, url="", time=DAY, **terms):
    """Input, output and cache read."""
    rates = Prices(overrides or {}).rates(model, prompt, Terms(url, time.timestamp(), **terms))
    return rates and tuple(round(each * 1e6, 6) for each in (rates.input, rates.output, rates.cache_read))


@pytest.mark.parametrize(
    ("model", "prices"),
    [
        ("claude-opus-5-6", (4, 20, 0.2)),
        ("claude-opus-5-5", (4, 20, 0.2)),
        ("claude-sonnet-5-6", (2, 10, 0.1)),
        ("claude-sonnet-5-5", (2, 10, 0.1)),
        ("claude-haiku-5-5", (0.1, 0.5, 0.01)),
        ("claude-haiku-4-5-20251001", (1, 5, 0.1)),
        ("gpt-6.3-astra", (8, 40, 0.4)),
        ("gpt-6.2-sol", (2, 10, 0.1)),
        ("gemini-3.8-flash", (0.75, 3.75, 0.075)),
        ("gemini-3.5-flash-lite", (0.3, 2.5, 0.03)),
        ("gemini-3-flash", (1.5, 9, 0.15)),
        ("gemini-3.1-pro-preview-customtools", (2, 12, 0.2)),
        ("gemini-4-argon", (4, 20, 0.2)),
    ],
)
def test_the_agents_own_models_have_their_prices_on_every_python(model, prices):
    assert per_million(model) == prices


@pytest.mark.parametrize(
    ("model", "terms", "prices"),
    [
        ("claude-opus-5-6", {"tier": "fast"}, (8, 40, 0.4)),
        ("claude-opus-4-6", {"tier": "fast"}, (30, 150, 3)),
        ("claude-opus-5-6", {"regional": True}, (4.4, 22, 0.22)),
        ("claude-haiku-5-5", {"prompt": 100_000}, (0.1, 0.5, 0.01)),
        ("claude-haiku-5-5", {"prompt": 100_001}, (0.5, 2.5, 0.05)),
        ("gpt-6.3-astra", {"tier": "priority"}, (16, 80, 0.8)),
        ("gpt-6.3-astra", {"tier": "priority", "prompt": 300_000}, (32, 120, 1.6)),
        ("gpt-5.5", {"tier": "priority"}, (12.5, 75, 1.25)),
        ("gpt-5.5", {"tier": "flex"}, (2.5, 15, 0.25)),
        ("gemini-3.8-flash", {"time": datetime(2027, 1, 1, tzinfo=UTC)}, (1.5, 7.5, 0.15)),
        ("global.anthropic.claude-opus-5-6", {"url": BEDROCK}, (4, 20, 0.2)),
        ("us.anthropic.claude-opus-5-6", {"url": BEDROCK}, (4.4, 22, 0.22)),
        ("eu.anthropic.claude-sonnet-4-5-20250929-v1:0", {"url": BEDROCK}, (3.3, 16.5, 0.33)),
        ("claude-opus-5-6@20261221", {"url": "https://aiplatform.googleapis.com/v1"}, (4, 20, 0.2)),
        ("claude-opus-5-6", {"url": "https://us-east5-aiplatform.googleapis.com/v1"}, (4.4, 22, 0.22)),
        ("gpt-6.3-astra", {"url": "wss://chatgpt.com/backend-api/codex/responses"}, (8, 40, 0.4)),
        ("openai/gpt-oss-120b", {"url": "https://api.groq.com/openai/v1"}, (0.33, 0.71, 0.17)),
        ("gpt-oss-120b", {"url": "https://api.cerebras.ai/v1"}, (0.35, 0.75, 0.35)),
        ("gpt-oss-120b", {"url": "http://localhost:11434/v1"}, None),
        ("anthropic/claude-opus-5.6", {"url": "http://localhost:4000/v1"}, (4, 20, 0.2)),
    ],
)
def test_the_price_follows_the_tier_the_size_the_day_and_the_host(model, terms, prices):
    assert per_million(model, **terms) == prices


def test_a_price_by_the_hour():
    assert per_million("deepseek-v4-pro", time=DAY.replace(hour=2)) > per_million("deepseek-v4-pro")


@pytest.mark.skipif(not listings.list_is_current(), reason="this Python has the old price list")
def test_the_table_agrees_with_the_price_list():
    """If it does not, run scripts/update-prices."""
    table = listings.read_table()
    assert len(table) > 100
    entries = {listings.table_key(each.id, entry.id): entry for each in providers for entry in reversed(each.models)}
    for (provider, name), listing in table.items():
        entry = entries.get((provider, name)) or next(each for each in providers if each.id == provider).find_model(
            name
        )
        ours = Prices({}, lambda *_, listing=listing: listing)
        for tier in {row.tier for row in listing.rows}:
            for prompt in (50_000, 300_000):
                theirs = entry.get_prices(DAY, {"service_tier": tier, "speed": tier}).calc_price(
                    Usage(input_tokens=prompt, cache_read_tokens=40_000, output_tokens=700)
                )
                cost = ours.rates("model", prompt, Terms(time=DAY.timestamp(), tier=tier)).cost(prompt, 40_000, 0, 700)
                assert cost == pytest.approx(float(theirs["total_price"])), (provider, name, tier)


@pytest.mark.parametrize("model", ["claude-sonnet-4-5", "gpt-5", "gemini-2.5-flash"])
@pytest.mark.parametrize("prompt", [50_000, 200_000, 200_001])
def test_a_cached_listing_gives_the_price_lists_own_sum(tmp_path, model, prompt):
    PriceCache(tmp_path).look_up(model)
    written = 5000 if "claude" in model else 0
    usage = Usage(input_tokens=prompt, cache_read_tokens=40_000, cache_write_tokens=written, output_tokens=700)
    rates = Prices({}, PriceCache(tmp_path).look_up).rates(model, prompt)
    assert rates.cost(prompt, 40_000, written, 700) == pytest.approx(float(calc_price(usage, model).total_price))


def test_the_cache_is_used_unless_it_is_of_another_version_or_damaged(tmp_path):
    PriceCache(tmp_path).look_up("gpt-5")
    file = tmp_path / "prices.json"
    stored = json.loads(file.read_text())
    assert "genai_prices-" in stored["edition"]
    stored["models"][" gpt-5"][1] = 7
    file.write_text(json.dumps(stored))
    assert PriceCache(tmp_path).look_up("gpt-5").window == 7
    for content in (json.dumps(stored | {"edition": "older"}), "{", "[]"):
        file.write_text(content)
        assert PriceCache(tmp_path).look_up("gpt-5") == listing_of("gpt-5")


def test_a_setting_prices_an_unknown_model():
    assert (Prices({}).rates("made-up"), Prices({}).window("made-up")) == (None, None)
    prices = Prices({"made-up": {"input": 2, "output": 8, "window": 1000}})
    assert prices.rates("made-up").cost(1_000_000, cache_read=500_000, output=1_000_000) == pytest.approx(10)
    assert prices.window("made-up") == 1000


@pytest.mark.parametrize(("given", "cost"), [({"input": 2}, 4), ({"input": 2, "cache_write_1h": 5}, 5)])
def test_a_setting_prices_the_one_hour_cache(given, cost):
    assert Prices({"made-up": given}).rates("made-up").cost(10**6, 0, 10**6, hourly=10**6) == pytest.approx(cost)


@pytest.mark.parametrize(
    ("model", "betas", "window"),
    [
        ("claude-3-5-sonnet-20241022", "", 200_000),
        ("claude-sonnet-4-5", "", 200_000),
        ("claude-sonnet-4-5", "context-1m-2025-08-07", 1_000_000),
        ("claude-opus-4-5-20251101", "", 200_000),
        ("claude-opus-4-20250514", "", 200_000),
        ("claude-opus-4-6", "", 1_000_000),
        ("anthropic/claude-sonnet-4.6", "", 1_000_000),
        ("claude-opus-5-6", "", 1_000_000),
        ("us.anthropic.claude-sonnet-5-v1:0", "", 1_000_000),
    ],
)
def test_a_claude_models_window(model, betas, window):
    assert Prices({}).window(model, betas) == window
