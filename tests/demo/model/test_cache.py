"""The scripted model bills each provider's prompt cache by that provider's rules."""

import pytest

from tests.demo.model.wire import accepted, assistant, user

LONG = "word " * 4000
MARK = {"type": "ephemeral"}


def claude(model, text=LONG, name="claude-opus-5-6", marker=MARK):
    body = {"model": name, "max_tokens": 9, "messages": [user(text)], "cache_control": marker}
    accepted(model, "/v1/messages", body)
    return model.last


def gpt(model, *messages, name="gpt-5.6", **fields):
    accepted(model, "/v1/chat/completions", {"model": name, "messages": list(messages or [user(LONG)]), **fields})
    return model.last


def gemini(model):
    body = {"contents": [{"role": "user", "parts": [{"text": LONG}]}]}
    accepted(model, "/v1beta/models/gemini-3-pro:generateContent", body)
    return model.last


@pytest.mark.parametrize(
    ("call", "life"),
    [
        (claude, 300),
        (lambda model: claude(model, marker={**MARK, "ttl": "1h"}), 3600),
        (gpt, 1800),
        (lambda model: gpt(model, name="gpt-5"), 24 * 3600),
        (lambda model: gpt(model, name="gpt-5", prompt_cache_retention="in_memory"), 600),
        (gemini, 1800),
    ],
)
def test_an_entry_expires_unless_a_hit_renews_it(model, call, life):
    call(model)
    for _ in range(2):
        model.skip(life - 60)
        assert call(model).cache_read_tokens > 4800
    model.skip(life)
    assert call(model).cache_read_tokens == 0


def test_a_write_is_billed_by_its_life(model):
    short, long = claude(model), claude(model, LONG.upper(), marker={**MARK, "ttl": "1h"})
    assert (short.cache_write_tokens, short.cache_write_1h_tokens) == (5000, 0)
    assert (long.cache_write_tokens, long.cache_write_1h_tokens) == (5000, 5000)


@pytest.mark.parametrize(("name", "written"), [("claude-sonnet-4-5", 2500), ("claude-opus-4-5", 0)])
def test_the_least_that_is_cached_depends_on_the_model(model, name, written):
    assert claude(model, LONG[:10_000], name).cache_write_tokens == written


def test_newer_gpt_models_match_only_at_a_breakpoint(model):
    def after_an_edit(first, name):
        gpt(model, first, assistant("Yes."), user("One."), name=name)
        return gpt(model, first, assistant("Yes."), user("Two."), name=name).cache_read_tokens

    marked = user([{"type": "text", "text": LONG.upper(), "prompt_cache_breakpoint": {"mode": "explicit"}}])
    assert after_an_edit(user(LONG), "gpt-5") == 4992
    assert after_an_edit(user(LONG), "gpt-5.6") == 0
    assert after_an_edit(marked, "gpt-5.6") == 5000


def test_explicit_mode_with_no_breakpoint_caches_nothing(model):
    assert gpt(model, prompt_cache_options={"mode": "explicit"}).cache_write_tokens == 0
