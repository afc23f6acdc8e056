"""Costs and windows, from a provider's own bytes to what the commands say."""

import gzip
import json
from importlib import import_module

import pytest

from ctxproxy.dialects import DIALECTS
from ctxproxy.lookup.costs import cost_of
from ctxproxy.store import Frame
from ctxproxy.store.tables.frames import usage_columns
from ctxproxy.testing.model import Say, read
from tests.support.project import BIG_LOG
from tests.support.shared import recorded, shared_path
from tests.support.wires import ANSWER, Upstream

MESSAGES, CHAT = "https://api.anthropic.com/v1/messages", "https://api.openai.com/v1/chat/completions"
RESPONSES, ROUTER = "https://api.openai.com/v1/responses", "https://openrouter.ai/api/v1/chat/completions"
GEMINI = "https://generativelanguage.googleapis.com/v1beta/models/gemini-3.1-pro-preview:generateContent"
HOURLY = {
    "input_tokens": 0,
    "cache_creation_input_tokens": 100_000,
    "cache_creation": {"ephemeral_1h_input_tokens": 100_000},
    "output_tokens": 0,
}
PLAIN = {"input_tokens": 100_000, "output_tokens": 1000}
COMPACTED = {
    "input_tokens": 2000,
    "output_tokens": 100,
    "iterations": [
        {"type": "compaction", "input_tokens": 180_000, "output_tokens": 1900},
        {"type": "message", "input_tokens": 2000, "output_tokens": 100},
    ],
}
ROUND = {"type": "message", "input_tokens": 150_000, "output_tokens": 0}
ADVICE = {"type": "advisor_message", "model": "claude-opus-4-5", **PLAIN}
FALLBACK = {"type": "fallback_message", "model": "claude-opus-4-5", **PLAIN}


def message(usage):
    return ANSWER | {"usage": usage}


def completion(tier=None, **usage):
    choice = {"message": {"role": "assistant", "content": "Hello."}, "finish_reason": "stop"}
    usage |= {"prompt_tokens": 100_000, "completion_tokens": 1000}
    return {"id": "chat_1", "choices": [choice], "service_tier": tier, "usage": usage}


def response(tier=None, output=(), tokens=100_000):
    usage = {"input_tokens": tokens, "output_tokens": 1000}
    return {"id": "resp_1", "status": "completed", "output": output, "service_tier": tier, "usage": usage}


def candidates(**usage):
    candidate = {"content": {"role": "model", "parts": [{"text": "Hello."}]}, "finishReason": "STOP"}
    return {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 100_000, **usage}}


@pytest.fixture
def call(live):
    """Makes one call, which gets this answer."""
    with Upstream() as upstream:
        hosts = ("api.anthropic.com", "api.openai.com", "openrouter.ai", "generativelanguage.googleapis.com")
        live.settings["CTXPROXY_ROUTE"] = ",".join(f"{host}={upstream.url}" for host in hosts)

        def make(url, model, answer, headers=None):
            upstream.answer = lambda wire: wire.whole(json.dumps(answer).encode())
            key = {RESPONSES: "input", GEMINI: "contents"}.get(url, "messages")
            prompt = {"role": "user", **({"parts": [{"text": "Hi."}]} if url == GEMINI else {"content": "Hi."})}
            live.start().http.post(url, json={"model": model, key: [prompt]}, headers=headers).raise_for_status()
            live.stop()

        yield make


def costs_shown(live):
    return [each["cost_usd"] for each in (live.json("status"), *live.json("log"), *live.json("frames"))]


@pytest.mark.parametrize(
    ("url", "name", "answer", "cost"),
    [
        (MESSAGES, "claude-sonnet-4-5", message(HOURLY), 0.60),
        (MESSAGES, "claude-sonnet-4-5", message(HOURLY | {"cache_creation_input_tokens": 140_000}), 0.75),
        (MESSAGES, "claude-sonnet-4-5", message(COMPACTED), 0.576),
        # Neither round is long, though their sum is.
        (MESSAGES, "claude-sonnet-4-5", message(PLAIN | {"iterations": [ROUND, ADVICE, ROUND]}), 0.9 + 0.525),
        (MESSAGES, "claude-fable-5", message(PLAIN | {"iterations": [ROUND, FALLBACK]}), 0.525),
        (MESSAGES, "claude-opus-5-6", message(PLAIN | {"speed": "fast"}), 0.84),
        (MESSAGES, "claude-opus-5-6", message(PLAIN | {"inference_geo": "us"}), 0.462),
        (MESSAGES, "claude-opus-5-6", message(PLAIN | {"server_tool_use": {"web_search_requests": 3}}), 0.45),
        (CHAT, "gpt-6.2-sol", completion("default"), 0.21),
        (CHAT, "gpt-6.2-sol", completion("priority"), 0.42),
        (RESPONSES, "gpt-6.2-sol", response("flex"), 0.105),
        (RESPONSES, "gpt-6.2-sol", response(tokens=300_000), 1.215),
        (RESPONSES, "gpt-6.2-sol", response(output=[{"type": "web_search_call", "id": "ws_1"}]), 0.22),
        (GEMINI, "gemini-3.1-pro-preview", candidates(trafficType="ON_DEMAND_FLEX"), 0.1),
        (GEMINI, "gemini-3.1-pro-preview", candidates(serviceTier="priority"), 0.36),
        (ROUTER, "someone/unlisted", completion(cost=0.1234), 0.1234),
        (ROUTER, "openai/gpt-5", completion(cost=0), 0),
        (ROUTER, "x", completion(cost=0.01, is_byok=True, cost_details={"upstream_inference_cost": 0.2}), 0.21),
        (CHAT, "gpt-6.2-sol", completion(cost=-1, cost_in_usd_ticks="many"), 0.21),
    ],
)
@pytest.mark.slow
def test_the_cost_of_a_call(live, call, url, name, answer, cost):
    call(url, name, answer)
    assert costs_shown(live) == pytest.approx([cost] * 3)


def test_what_the_server_compacted_is_paid_for_but_is_not_in_the_context(live, call):
    call(MESSAGES, "claude-sonnet-4-5", message(COMPACTED))
    assert live.json("context")["tokens"] == 2100


def test_a_cost_outlives_an_export(live, call):
    call(MESSAGES, "claude-sonnet-4-5", message(HOURLY))
    live.ctx("export", live.root / "session.ctx")
    live.settings["CTXPROXY_HOME"] = str(live.root / "elsewhere")
    live.ctx("import", live.root / "session.ctx")
    assert costs_shown(live) == pytest.approx([0.60] * 3)


@pytest.mark.parametrize(("usage", "cost"), [(HOURLY, 0.60), (COMPACTED, 0.576)])
def test_a_frame_of_an_earlier_store_gets_its_cost_from_its_response(live, call, usage, cost):
    call(MESSAGES, "claude-sonnet-4-5", message(usage))
    live.stop()
    with live.app() as app, app.store.transaction():
        app.store.database.run("ALTER TABLE frames DROP COLUMN billing")
        import_module("ctxproxy.store.migrations.003_billing").migrate(app.store.database)
    assert costs_shown(live) == pytest.approx([cost] * 3)


def test_bloat_prices_a_rewrite_at_the_life_that_the_agent_asks_for(live, model):
    live.write("build.log", BIG_LOG)
    model.on("Read it.", Say(calls=[read("build.log")]), Say("Read."))
    carried, evicted = [], []
    for ttl in ("5m", "1h"):
        agent = live.start()
        agent.system += ttl
        marked = f'"type": "ephemeral", "ttl": "{ttl}"'
        agent.body = lambda body=agent.body, marked=marked: json.loads(
            json.dumps(body()).replace('"type": "ephemeral"', marked)
        )
        agent.say("Read it.")
        live.stop()
        [finding] = live.json("bloat")
        [eviction] = [each for each in finding["remedies"] if "evict" in each["command"]]
        carried.append(finding["carried_usd"] / finding["tokens"] * 1e6)
        evicted.append(eviction["cost_usd"] / eviction["tokens_missed"] * 1e6)
    assert (carried, evicted) == (pytest.approx([2.5, 4], rel=0.01), pytest.approx([2.4, 3.9], rel=0.01))


def stored(dialect, model, url, answer):
    return Frame("a", dialect, model, "POST", url, {}, "", **usage_columns(DIALECTS[dialect].usage(answer)))


def test_real_sessions_cost_what_their_counts_add_up_to(live):
    input_prices = {"opus": 5, "sonnet": 3, "haiku": 1}
    multiples = {"input": 1, "read": 0.1, "write_5m": 1.25, "write_1h": 2, "output": 5}
    with gzip.open(shared_path("sessions/shapes.jsonl.gz")) as lines:
        calls = [call for line in lines for call in json.loads(line)["calls"]]
    assert sum(bool(call["usage"]["write_1h"]) for call in calls) > 1000
    with live.app() as app:
        for call in calls:
            counts, price = call["usage"], input_prices[call["model"].split("-")[1]] / 1e6
            usage = {
                "input_tokens": counts["input"],
                "cache_read_input_tokens": counts["read"],
                "cache_creation_input_tokens": counts["write_5m"] + counts["write_1h"],
                "cache_creation": {"ephemeral_1h_input_tokens": counts["write_1h"]},
                "output_tokens": counts["output"],
            }
            expected = sum(counts[kind] * multiple * price for kind, multiple in multiples.items())
            assert cost_of(app.prices, stored("anthropic", call["model"], MESSAGES, message(usage))) == pytest.approx(
                expected
            )


def test_real_answers_of_openrouter_cost_what_they_say(live):
    answers = [
        json.loads(each["response"])
        for each in recorded("corpus/openai-chat") + recorded("corpus/second/openai-chat")
        if "openrouter.ai" in each["url"]
        and each["response"].startswith("{")
        and '"is_byok": false' in each["response"]
    ]
    assert len(answers) > 3
    with live.app() as app:
        for answer in answers:
            assert (
                cost_of(app.prices, stored("openai-chat", answer["model"], ROUTER, answer)) == answer["usage"]["cost"]
            )


@pytest.mark.parametrize(
    ("agent", "name", "tokens", "window"),
    [
        ("codex_cli_rs/0.177.3", "gpt-6.3-astra", 1000, 272_000),
        ("codex_cli_rs/0.177.3", "gpt-6.3-astra", 280_000, 272_000),
        ("codex_cli_rs/0.177.3", "gpt-6.3-astra", 400_000, 1_050_000),
        ("codex_cli_rs/0.177.3", "gpt-6.2-sol", 1000, 500_000),
        ("pi/1.10.0", "gpt-6.2-sol", 1000, 272_000),
        ("opencode/1.19.5", "gpt-6.2-sol", 1000, 922_000),
        ("script", "gpt-6.3-astra", 1000, 1_050_000),
        ("script", "gpt-5", 1000, 272_000),
    ],
)
@pytest.mark.slow
def test_the_window_is_the_agents(live, call, agent, name, tokens, window):
    call(RESPONSES, name, response(tokens=tokens), {"user-agent": agent})
    assert [live.json(command)["window"] for command in ("status", "context")] == [window] * 2


def test_the_window_alert_comes_before_codex_compacts(live, call):
    call(RESPONSES, "gpt-6.3-astra", response(tokens=230_000), {"user-agent": "codex_cli_rs/0.177.3"})
    assert "85% full (230k of 272k tokens)" in live.ctx("alerts").stdout
