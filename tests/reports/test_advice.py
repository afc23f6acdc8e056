"""Advice is true when it is shown, or is not shown."""

import json
import re

import pytest

from ctxproxy.testing.model import Say
from tests.support.bloat import PRICED, RATES, alerts, reading_the_log
from tests.support.project import eventually


def message(live):
    return alerts(live)[0]["message"]


def price(live):
    return float(re.search(r"\$([\d.]+) a call", message(live))[1])


@pytest.mark.parametrize("remedy", ["evict 2.1", "trim --keep 0", "rewind 2", "revert 2 --forget", "summary"])
@pytest.mark.slow
def test_what_has_left_the_context_gets_no_advice(live, remedy):
    agent = reading_the_log(live)
    agent.say("Go on.")
    assert "ctxproxy rewind" in (raised := message(live))
    if remedy == "summary":
        agent.forget_all_but(1, "We read a log.")
        agent.history[-1]["content"].pop(0)  # The thinking was signed over what is gone.
        agent.say("And on.")
    else:
        live.ctx(*remedy.split(), "--yes")
    assert message(live) == "step 2.1: read build.log added 21k tokens. It has since left the context."
    assert live.json("bloat") == []
    if remedy != "summary":
        live.ctx("undo", "--yes")
        assert message(live) == raised


def test_calls_during_an_eviction_carried_nothing(live):
    agent = reading_the_log(live)
    (before,) = live.json("bloat")
    live.ctx("evict", "2.1", "--yes")
    agent.say("Go on.")
    live.ctx("undo", "--yes")
    assert live.json("bloat")[0]["carried_tokens"] == before["carried_tokens"]
    agent.say("And on.")
    assert live.json("bloat")[0]["carried_tokens"] == 2 * before["carried_tokens"]


def test_a_request_that_asks_for_no_cache_is_priced_so_from_the_start(live):
    class Uncached(live.talker):
        def body(self):
            return {key: value for key, value in super().body().items() if key != "cache_control"}

    live.settings, live.talker = live.settings | PRICED, Uncached
    agent = reading_the_log(live)
    first = price(live)
    agent.say("Go on.")
    assert price(live) == first == pytest.approx(21_000 * RATES["input"] / 1e6, rel=0.05)
    assert "use no cache" in message(live)


def test_a_new_price_comes_with_its_reason(live):
    dearer = {name: 10 * rate for name, rate in RATES.items()}
    live.settings["CTXPROXY_MODELS"] = json.dumps({"claude-sonnet-5-6": RATES, "claude-opus-5-6": dearer})
    agent = reading_the_log(live)
    first, body = price(live), agent.body
    assert "read from the cache)" in message(live)
    agent.body = lambda: body() | {"model": "claude-opus-5-6"}
    agent.say("Go on.")
    assert price(live) == pytest.approx(10 * first, rel=0.1)
    assert "now with claude-opus-5-6" in message(live)


def test_a_window_that_has_room_again_is_not_called_full(live, model):
    live.settings["CTXPROXY_MODELS"] = json.dumps({"claude-sonnet-5-6": {"window": 50_000}})
    model.on("Two.", Say("Yes.", input_tokens=41_000))
    agent = live.start()
    agent.say("One.")
    agent.say("Two.")
    assert "is 82% full" in message(live)
    live.ctx("rewind", "2", "--yes")
    assert message(live).startswith("step 2.1: the context was 82% full (41k of 50k tokens). It now holds ")


def test_a_rewind_past_an_edit_is_priced_with_its_cache_miss(live, model):
    agent = reading_the_log(live)
    agent.say("Some more words. " * 4000)
    agent.say("Other words again. " * 4000)
    live.ctx("evict", "2.1", "--yes")
    agent.say("Go on.")
    (finding,) = eventually(lambda: [each for each in live.json("bloat") if each["ref"] == "4.1"])
    (remedy,) = (each for each in finding["remedies"] if " rewind " in each["command"])
    live.ctx(*remedy["command"].split()[1:], "--yes")
    agent.say("Once more.")
    assert model.last.input_tokens - model.last.cache_read_tokens == pytest.approx(remedy["tokens_missed"], rel=0.1)
