"""Evict: the output goes, the later turns stay, and the promise holds."""

import re
from pathlib import Path

import pytest

from ctxproxy.testing.model import Say, read, shell
from tests.support.bloat import PRICED, reading_the_log
from tests.support.project import BIG_LOG
from tests.support.talkers import TALKERS


def saved_text(stub):
    return Path(re.search(r"saved in full at (\S+)", stub)[1]).read_text()


# After twelve turns, the start is too far back for Anthropic's cache to find.
@pytest.mark.parametrize(("api", "later_turns"), [*((api, 2) for api in TALKERS), ("anthropic", 12)])
@pytest.mark.slow
def test_the_tokens_and_the_cost_are_as_promised(live, model, api, later_turns):
    live.talker, live.settings = TALKERS[api], live.settings | PRICED
    agent = reading_the_log(live)
    for number in range(later_turns):
        agent.say(f"Note {number}. " + "Some more words. " * (4000 // later_turns))
    agent.say("Ready?")
    before = model.last
    (finding,) = live.json("bloat")
    (remedy,) = (each for each in finding["remedies"] if " evict " in each["command"])
    plan = live.json(*remedy["command"].split()[1:], "--yes")
    agent.say("Go on.")
    agent.say("Once more.")
    freed = before.input_tokens - model.calls[-2].input_tokens
    assert [remedy["tokens_freed"], plan["tokens_freed"]] == pytest.approx([freed] * 2, rel=0.1)
    *_, with_bloat, missing, settled = (frame["cost_usd"] for frame in live.json("frames"))
    assert remedy["cost_usd"] == pytest.approx(missing - settled, rel=0.1)
    assert finding["usd_per_call"] == pytest.approx(with_bloat - settled, rel=0.1)
    assert remedy["pays_after_calls"] == pytest.approx((missing - settled) / (with_bloat - settled), abs=1.5)


def test_the_stub_is_stable_later_turns_stay_and_undo_brings_it_back(every_api, model):
    agent = reading_the_log(every_api)
    every_api.writing_turns(agent, "a")
    assert every_api.json("evict", "2.1", "--yes")["files"] == []
    agent.say("Go on.")
    evicted = model.last
    agent.say("Once more.")
    assert model.last.results == evicted.results
    assert model.last.cache_read_tokens > 0.95 * evicted.input_tokens
    assert "`read build.log`" in evicted.results[0]
    assert "compiling" not in evicted.text
    assert BIG_LOG in saved_text(evicted.results[0]).replace("\\n", "\n")
    assert evicted.prompts == ["Read the log.", "Write a."]
    assert every_api.json("bloat") == []

    assert every_api.json("undo", "--yes")["tokens_freed"] < -20_000
    agent.say("And now?")
    assert "compiling" in model.last.text
    assert len(every_api.json("bloat")) == 1
    assert not any(call.dropped_thinking for call in model.calls)


def test_the_file_can_be_read_again(live, model):
    agent = reading_the_log(live)
    live.ctx("evict", "2.1", "--yes")
    model.on("Again.", Say(calls=[read("build.log")]))
    agent.say("Again.")
    stub, again = model.last.results
    assert (saved_text(stub), again) == (BIG_LOG, BIG_LOG)


def test_every_piece_of_a_finding_goes_and_other_results_stay(live, model):
    live.write("build.log", BIG_LOG)
    pieces = [shell(f"sed -n {start},{start + 499}p build.log") for start in (1, 501, 1001)]
    model.on("Read.", Say(calls=[pieces[0], read("notes.txt")]), *(Say(calls=[piece]) for piece in pieces[1:]))
    agent = live.start()
    agent.say("Read.")
    live.ctx("evict", "1.1", "--yes")
    agent.say("Go on.")
    assert ["removed" in result for result in model.last.results] == [True, False, True, True]


def test_pasted_text_can_be_evicted(live, model):
    agent = live.start()
    agent.say(BIG_LOG)
    agent.say("Go on.")
    live.ctx("evict", "1", "--yes")
    agent.say("Once more.")
    assert "[00900]" not in model.last.text
    assert saved_text(model.last.text) == BIG_LOG


def test_a_dry_run_saves_nothing_and_a_step_with_no_output_is_refused(live):
    reading_the_log(live)
    assert "misses the cache" in live.ctx("evict", "2.1", "--dry-run").stdout
    assert not (live.state / "outputs").exists()
    assert "`ctxproxy bloat`" in live.ctx("evict", "1", "--yes", status=1).stderr
    live.ctx("evict", "2.1", "--yes")
    assert "already evicted" in live.ctx("evict", "2.1", "--yes", status=1).stderr
