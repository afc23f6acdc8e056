"""The guard: the model never sees an output over the limit."""

from ctxproxy.testing.model import Say, read
from tests.support.bloat import reading_the_log
from tests.support.project import BIG_LOG


def test_the_model_gets_head_tail_and_path_and_no_cache_is_lost(every_api, model):
    every_api.settings["CTXPROXY_GUARD"] = "5000"
    agent = reading_the_log(every_api)
    model.on("Read the notes.", Say(calls=[read("notes.txt")]))
    agent.say("Read the notes.")
    every_api.stop()
    (saved,) = (every_api.state / "outputs").rglob("*.txt")
    cut, small = model.last.results
    assert all(part in cut for part in ("[00000]", "[01899]", str(saved)))
    assert "gamma" in small
    assert "[00900]" in saved.read_text()
    assert not any("[00900]" in call.text for call in model.calls)
    for before, call in zip(model.calls, model.calls[1:], strict=False):
        assert call.cache_read_tokens > before.input_tokens - 128
    assert every_api.json("bloat") == every_api.json("alerts") == []


def test_it_is_off_by_default(live, model):
    reading_the_log(live)
    assert model.last.results == [BIG_LOG]


def test_turning_it_on_leaves_what_the_model_has_already_seen(live, model):
    agent = reading_the_log(live)
    live.settings["CTXPROXY_GUARD"] = "5000"
    live.start(resuming=agent).say("Go on.")
    assert model.last.results == [BIG_LOG]


def test_turning_it_off_leaves_what_it_has_cut(live, model):
    live.settings["CTXPROXY_GUARD"] = "5000"
    agent = reading_the_log(live)
    cut = model.last.results
    del live.settings["CTXPROXY_GUARD"]
    live.start(resuming=agent).say("Go on.")
    assert model.last.results == cut != [BIG_LOG]
