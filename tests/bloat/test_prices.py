import json

import pytest
from genai_prices import Usage, calc_price

from ctxproxy.actions.price_cache import PriceCache
from ctxproxy.bloat.prices import Prices, listing_of


@pytest.mark.parametrize("model", ["claude-sonnet-4-5", "gpt-5", "gemini-2.5-pro"])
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
    stored["models"]["gpt-5"]["window"] = 7
    file.write_text(json.dumps(stored))
    assert PriceCache(tmp_path).look_up("gpt-5")["window"] == 7
    for content in (json.dumps(stored | {"edition": "older"}), "{", "[]"):
        file.write_text(content)
        assert PriceCache(tmp_path).look_up("gpt-5") == listing_of("gpt-5")


def test_a_setting_prices_an_unknown_model():
    assert (Prices({}).rates("made-up"), Prices({}).window("made-up")) == (None, None)
    prices = Prices({"made-up": {"input": 2, "output": 8, "window": 1000}})
    assert prices.rates("made-up").cost(1_000_000, cache_read=500_000, output=1_000_000) == pytest.approx(10)
    assert prices.window("made-up") == 1000


@pytest.mark.parametrize(
    ("model", "betas", "window"),
    [
        ("claude-3-5-sonnet-20241022", "", 200_000),
        ("claude-sonnet-4-5", "", 200_000),
        ("claude-sonnet-4-5", "context-1m-2025-08-07", 1_000_000),
        ("claude-opus-5-6", "", 1_000_000),
        ("us.anthropic.claude-sonnet-5-v1:0", "", 1_000_000),
    ],
)
def test_a_claude_models_window(model, betas, window):
    assert Prices({}).window(model, betas) == window
