"""Finding bloat and pricing it, through the real proxy."""

import json

import pytest

from ctxproxy.testing.model import Say, read, shell, write
from tests.support.bloat import PRICED, RATES, alerts, reading_the_log
from tests.support.project import BIG_LOG, eventually
from tests.support.talkers import Chat

IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "iVBO" * 100_000}}


def test_a_large_output_raises_one_alert_and_has_the_size_that_the_provider_reported(every_api, model):
    agent = reading_the_log(every_api)
    growth = model.calls[-1].input_tokens - model.calls[-2].input_tokens
    agent.say("Go on.")
    (finding,) = every_api.json("bloat")
    assert (finding["ref"], finding["tool"], finding["target"], finding["calls"]) == ("2.1", "read", "build.log", 1)
    assert finding["tokens"] == pytest.approx(growth, rel=0.01)
    assert not finding["estimated"]
    assert finding["carried_tokens"] == 2 * finding["tokens"]
    (alert,) = alerts(every_api)
    assert (alert["kind"], alert["ref"]) == ("bloat", "2.1")
    assert f"Take it back: ctxproxy rewind {finding['frame']}" in alert["message"]
    assert "compiling" not in alert["message"]


def test_the_providers_figure_wins_over_the_estimate(live, model):
    live.write("dense.txt", "x" * 24_000)
    model.on("Read.", Say(calls=[read("dense.txt")], input_tokens=4000), Say("Dense.", input_tokens=19_000))
    live.start().say("Read.")
    assert live.json("bloat")[0]["tokens"] == pytest.approx(15_000, rel=0.01)


def test_pieces_add_up_whichever_way_they_are_read(live, model):
    live.write("build.log", BIG_LOG)
    commands = ["head -n 300 build.log", "sed -n '301,600p' ./build.log", "tail -n 300 build.log 2>&1"]
    commands += ["head -900 build.log | tail -300", "cd src && sed -n 901,1200p ../build.log"]
    model.on("Read.", *(Say(calls=[shell(command)]) for command in commands))
    live.start().say("Read.")
    (finding,) = live.json("bloat")
    assert (finding["ref"], finding["target"], finding["calls"], finding["repeats"]) == ("1.1", "build.log", 5, 0)
    assert len(alerts(live)) == 1


def test_the_same_output_again_adds_up(live, model):
    model.on("Count.", *[Say(calls=[shell("seq 4000")])] * 3)
    live.start().say("Count.")
    assert "seq 4000, 3 times," in alerts(live)[0]["message"]


def test_many_small_reads_are_one_finding_and_raise_no_alert(live, model):
    for number in range(12):
        live.write(f"{number}.py", f"value = {number}\n" * 500)
    model.on("Read.", *(Say(calls=[read(f"{number}.py")]) for number in range(12)))
    live.start().say("Read.")
    live.stop()
    assert model.last.input_tokens > 15_000
    assert [each["tool"] for each in live.json("bloat")] == ["middling"]
    assert live.json("alerts") == []


def test_pasted_text_is_named_and_never_quoted(live):
    live.start().say(f"What is wrong here?\n{BIG_LOG}")
    (alert,) = alerts(live)
    assert "pasted text added about" in alert["message"]
    assert "compiling" not in alert["message"]


@pytest.mark.parametrize(("count", "found"), [(1, []), (8, [12_000])])
def test_an_image_weighs_what_the_provider_says_and_not_its_base64(live, count, found):
    agent = live.start()
    agent.say("Hello.")
    agent.type("Look.")
    agent.history[-1]["content"] += [IMAGE] * count
    agent.work()
    assert [each["tokens"] for each in live.json("bloat")] == pytest.approx(found, rel=0.01)


def test_one_long_document_from_a_tool_is_found_and_can_be_evicted(live, model):
    model.on("Open it.", Say(calls=[read("manual.pdf")], input_tokens=4000), Say("Long.", input_tokens=64_000))
    agent = live.start()
    agent.type("Open it.")
    agent.ask()
    agent.report([[IMAGE]])
    agent.work()
    (finding,) = live.json("bloat")
    assert finding["tokens"] == pytest.approx(60_000, rel=0.01)
    assert [remedy["command"].split()[1] for remedy in finding["remedies"]] == ["rewind", "evict"]
    assert live.json("evict", "1.1", "--dry-run")["tokens_freed"] == pytest.approx(60_000, rel=0.01)
    assert live.json("context")["results"][0]["tokens"] == finding["tokens"]


def test_a_result_that_the_agent_has_blanked_is_no_longer_listed(live):
    live.talker = Chat
    agent = reading_the_log(live)
    agent.history[-2]["content"] = "[Old tool result content cleared]"
    agent.say("Go on.")
    assert live.json("bloat") == []


def test_evict_comes_first_once_later_steps_have_changed_files(live, model):
    agent = reading_the_log(live)
    assert "Take it back: ctxproxy rewind" in alerts(live)[0]["message"]
    model.on("Write.", Say(calls=[write("plan.md", "plan\n")]))
    agent.say("Write.")
    evict, rewind = live.json("bloat")[0]["remedies"]
    assert (evict["turns_lost"], rewind["turns_lost"]) == (0, 2)
    assert f"keep the later work: {evict['command']} (or {rewind['command']})" in alerts(live)[0]["message"]


def test_what_it_has_cost_is_one_cache_write_and_then_reads(live):
    live.settings |= PRICED
    agent = reading_the_log(live)
    agent.say("Go on.")
    agent.say("And on.")
    (finding,) = live.json("bloat")
    millions = finding["tokens"] / 1e6
    assert finding["carried_usd"] == pytest.approx(millions * (RATES["cache_write"] + 2 * RATES["cache_read"]), 0.01)
    assert finding["usd_per_call"] == pytest.approx(millions * RATES["cache_read"], 0.01)
    assert "Money is at API prices." in live.ctx("bloat").stdout


def test_an_agent_that_uses_no_cache_pays_in_full_each_time_and_evicts_for_nothing(live):
    class Uncached(live.talker):
        def body(self):
            return {key: value for key, value in super().body().items() if key != "cache_control"}

    live.settings |= PRICED
    live.talker = Uncached
    reading_the_log(live).say("Go on.")
    (finding,) = live.json("bloat")
    assert finding["carried_usd"] == pytest.approx(finding["carried_tokens"] * RATES["input"] / 1e6, 0.01)
    assert finding["usd_per_call"] == pytest.approx(finding["tokens"] * RATES["input"] / 1e6, 0.01)
    assert [remedy["cost_usd"] for remedy in finding["remedies"]] == [0, 0]


def test_an_unknown_model_has_no_price(live):
    class Unlisted(live.talker):
        def body(self):
            return super().body() | {"model": "made-up-model"}

    live.talker = Unlisted
    reading_the_log(live)
    (finding,) = live.json("bloat")
    assert finding["carried_usd"] is finding["window_share"] is finding["remedies"][1]["cost_usd"] is None
    assert "$" not in (shown := live.ctx("bloat").stdout)
    assert "`models` setting" in shown


def test_a_rewind_frees_what_it_promised_keeps_the_cache_and_leaves_a_lesson(every_api, model):
    agent = reading_the_log(every_api)
    before, remedy = model.last, every_api.json("bloat")[0]["remedies"][0]
    every_api.ctx(*remedy["command"].split()[1:], "--yes")
    agent.say("Go on.")
    assert before.input_tokens - model.last.input_tokens == pytest.approx(remedy["tokens_freed"], rel=0.02)
    assert model.last.cache_read_tokens > 0.9 * model.last.input_tokens
    assert "`read build.log`" in model.last.text
    assert every_api.json("bloat") == []


def test_the_window_alert_fires_once(live, model):
    live.settings["CTXPROXY_MODELS"] = json.dumps({"claude-sonnet-5-6": {"window": 50_000}})
    for prompt, size in (("One.", 39_000), ("Two.", 41_000), ("Three.", 45_000)):
        model.on(prompt, Say("Yes.", input_tokens=size))
    agent = live.start()
    agent.say("One.")
    agent.say("Two.")
    eventually(lambda: live.json("alerts"))
    agent.say("Three.")
    live.stop()
    (alert,) = live.json("alerts")
    assert (alert["kind"], alert["ref"]) == ("window", "2.1")
    assert "82% full" in alert["message"]
