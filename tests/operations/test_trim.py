"""Trim, on a command and by itself: what goes, what it promises, and what it saves."""

import json
import re
from itertools import pairwise
from pathlib import Path

import pytest

from ctxproxy.testing.model import Say, read, shell, tool
from tests.support.bloat import PRICED, RATES

TRIMMING = {"CTXPROXY_TRIM": "1"}
COLD = TRIMMING | {"CTXPROXY_CACHE_SECONDS": "0"}


def source(number):
    return "".join(f"value_{number}_{line} = compute({line}, 'part {number}')\n" for line in range(180))


def reading(live, agent, numbers, **options):
    """One turn that reads a file of about 1,800 tokens in each step."""
    for number in numbers:
        live.write(f"part{number}.py", source(number))
    prompt = f"Read from {numbers[0]} on."
    live.model.on(prompt, *(Say(calls=[read(f"part{number}.py")], **options) for number in numbers))
    agent.say(prompt)


def marking_its_system_prompt(live):
    """A new agent that does as the real ones do."""
    agent = live.start()
    agent.system = [{"type": "text", "text": agent.system, "cache_control": {"type": "ephemeral"}}]
    return agent


def stubs_in(call):
    return [result for result in call.results if "[Trimmed output of" in result]


def trims(live):
    return [each for each in live.json("ops") if each["kind"] == "trim"]


def cost(calls):
    """Of the prompts, in dollars, for a client that caches them whole."""
    read = sum(call.cache_read_tokens for call in calls)
    return (read * RATES["cache_read"] + (sum(call.input_tokens for call in calls) - read) * RATES["cache_write"]) / 1e6


def test_old_outputs_become_stubs_as_promised_and_undo_brings_them_back(every_api, model):
    agent = every_api.start()
    reading(every_api, agent, range(4))
    before, plan = model.last, every_api.json("trim", "--keep", "2", "--yes")
    agent.say("Go on.")
    trimmed = model.last
    assert before.input_tokens - trimmed.input_tokens == pytest.approx(plan["tokens_freed"], rel=0.03)
    assert ["[Trimmed output of" in each for each in trimmed.results] == [True, True, True, False]
    assert "`read part0.py`" in trimmed.results[0]
    assert Path(re.search(r"saved in full at (\S+)", trimmed.results[0])[1]).read_text() == source(0)

    agent.say("Once more.")
    assert model.last.results == trimmed.results
    assert model.last.cache_read_tokens > trimmed.input_tokens - 128
    every_api.ctx("undo", "--yes")
    agent.say("And now?")
    assert model.last.results == before.results
    assert not any(call.dropped_thinking for call in model.calls)


def test_the_plan_counts_the_thinking_that_goes_too_and_prices_the_rewrite(live, model):
    live.settings |= PRICED
    agent = live.start()
    reading(live, agent, range(4), thinking="Let me see. " * 300)
    before, plan = model.last, live.json("trim", "--keep", "2", "--yes")
    agent.say("Go on.")
    assert before.input_tokens - model.last.input_tokens == pytest.approx(plan["tokens_freed"], rel=0.03)
    extra = model.last.cache_write_tokens * (RATES["cache_write"] - RATES["cache_read"]) / 1e6
    assert float(re.search(r"\$([\d.]+) once", plan["remarks"][0])[1]) == pytest.approx(extra, rel=0.1)


def test_an_open_error_and_instructions_stay(live, model):
    live.write("AGENTS.md", source("rules"))
    live.write("part.py", source(0))
    failing = shell("cat part.py; echo 'Exit code: 1'")
    model.on("Look.", Say(calls=[read("AGENTS.md"), failing, read("part.py")]))
    agent = live.start()
    agent.say("Look.")
    before = model.last.results
    live.ctx("trim", "--keep", "0", "--yes")
    agent.say("Go on.")
    assert model.last.results == [*before[:2], *stubs_in(model.last)]


def test_with_nothing_to_trim_it_says_so_and_logs_nothing(live):
    reading(live, live.start(), range(2))
    assert "No tool output before the last 10 steps" in live.ctx("trim", "--yes").stdout
    assert "--keep" in live.ctx("trim", "--keep", "-1", status=2).stderr
    assert live.json("ops") == []


@pytest.mark.slow
def test_by_itself_it_trims_seldom_and_between_trims_the_cache_holds(every_api, model):
    every_api.settings |= TRIMMING
    reading(every_api, every_api.start(), range(24))
    moments = [call for before, call in pairwise(model.calls) if stubs_in(before) != stubs_in(call)]
    assert 1 <= len(moments) == len(trims(every_api)) <= 4
    for before, call in pairwise(model.calls):
        assert call in moments or call.cache_read_tokens > before.input_tokens - 128
        assert not set(stubs_in(call)) & set(call.results[-5:])
    assert not any(call.dropped_thinking for call in model.calls)


@pytest.mark.slow
def test_the_saving_is_as_forecast_and_as_reported(live, model):
    live.settings |= PRICED
    reading(live, marking_its_system_prompt(live), range(32))
    plain, (finding,) = list(model.calls), live.json("bloat")
    assert (finding["calls"], finding["remedies"][0]["command"]) == (32, "ctxproxy trim")
    assert finding["remedies"][0]["tokens_freed"] == live.json("trim", "--dry-run")["tokens_freed"]
    assert "`ctxproxy run --trim` would have saved about $" in live.ctx("bloat").stdout

    live.settings |= TRIMMING
    model.calls.clear()
    model.skip(3600)
    reading(live, marking_its_system_prompt(live), range(1, 33))
    saved = cost(plain) - cost(model.calls)
    assert saved > 0.1 * cost(plain)
    assert finding["trim_would_have_saved"]["usd"] == pytest.approx(saved, rel=0.1)
    assert live.json("status")["trimming"]["usd"] == pytest.approx(saved, rel=0.1)
    assert "trim saved $" in live.ctx("status").stdout
    assert "net of the cache's rewrites" in " ".join(live.ctx("context").stdout.split())
    # Our marker on the last stub lets each later trim read what the one before it wrote.
    later = [call for before, call in pairwise(model.calls) if stubs_in(call) != stubs_in(before) != []]
    assert later
    assert all(call.cache_read_tokens > plain[0].input_tokens for call in later)


def test_a_cold_cache_is_the_moment_and_an_undone_trim_stays_undone(live, model):
    agent = live.start()
    reading(live, agent, range(6))
    whole = model.last.results
    live.settings |= TRIMMING
    live.start(resuming=agent).say("The cache is warm.")
    assert model.last.results == whole

    live.settings |= COLD
    live.start(resuming=agent).say("The cache is cold.")
    (trim,) = trims(live)
    assert trim["description"] == "trim 3 outputs up to step 1.3, since the cache had gone cold"
    assert len(stubs_in(model.last)) == 3

    live.ctx("undo", "--yes")
    agent.say("It is still cold.")
    assert model.last.results[:3] == whole[:3]


def test_it_is_off_unless_asked_for_and_its_stubs_outlast_it(live, model):
    live.settings["CTXPROXY_CACHE_SECONDS"] = "0"
    agent = live.start()
    reading(live, agent, range(6))
    assert stubs_in(model.last) == []
    live.settings |= TRIMMING
    live.start(resuming=agent).say("Trim.")
    trimmed = model.last.results
    del live.settings["CTXPROXY_TRIM"]
    live.start(resuming=agent).say("Go on.")
    assert model.last.results == trimmed
    assert len(stubs_in(model.last)) == 2


def test_an_eviction_that_breaks_the_cache_brings_a_trim_along(live, model):
    live.settings |= TRIMMING
    agent = live.start()
    reading(live, agent, range(7))
    live.ctx("evict", "1.1", "--yes")
    assert stubs_in(model.last) == []
    agent.say("Go on.")
    assert len(stubs_in(model.last)) == 2
    assert "cost nothing" in trims(live)[0]["description"]


def test_it_trims_before_the_window_is_full(live, model):
    live.settings |= TRIMMING | {"CTXPROXY_MODELS": json.dumps({"claude-sonnet-5-6": {"window": 16_000}})}
    reading(live, live.start(), range(7))
    assert max(call.input_tokens for call in model.calls) < 0.8 * 16_000
    assert "window was nearly full" in trims(live)[0]["description"]
    assert all(call.results[-1:] != stubs_in(call)[-1:] for call in model.calls[1:])


@pytest.mark.slow
def test_a_trimmed_session_is_rewound_forked_and_cleaned_like_any_other(live, model):
    live.settings |= COLD
    agent = live.start()
    reading(live, agent, range(6))
    reading(live, agent, range(6, 9))
    live.ctx("rewind", "2", "--yes")
    live.ctx("gc")
    agent.say("Go on.")
    assert (len(stubs_in(model.last)), len(model.last.results)) == (5, 6)
    assert all(Path(re.search(r"saved in full at (\S+)", each)[1]).exists() for each in stubs_in(model.last))
    original = model.last.results
    (fork,) = live.json("fork")
    live.start(Path(fork["dir"]), fork["session"]).say("And in the fork.")
    assert model.last.results == original
    assert not any(call.dropped_thinking for call in model.calls)


def test_claude_code_is_not_left_pointing_to_a_result_that_this_very_call_trims(live, model):
    live.settings |= COLD
    live.write("part.py", source(0))
    live.start()
    agent = live.another(headers={"x-claude-code-session-id": "one"})
    agent.body = lambda plain=agent.body: plain() | {"tools": [{"name": "Read", "input_schema": {"type": "object"}}]}
    paths = ["part.py", *"abcd", "part.py"]
    model.on("Read.", *(Say(calls=[tool("Read", {"file_path": str(live.dir / path)})]) for path in paths))
    agent.type("Read.")
    for result in (source(0), *"abcd", "Wasted call — file unchanged since your last Read."):
        agent.ask()
        agent.report([result])
    agent.ask()
    assert stubs_in(model.last) == model.last.results[:1]
    assert "value_0_150" in model.last.results[-1]
