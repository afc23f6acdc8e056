"""What holds in every API, seen through its official SDK."""

import pytest

from ctxproxy.testing.model import Say, ScriptedModel, shell
from tests.demo.model.clients import CLIENTS, KEY, SYSTEM


@pytest.fixture(params=CLIENTS, ids=lambda kind: kind.api)
def kind(request):
    return request.param


@pytest.fixture(params=[True, False], ids=["streamed", "whole"])
def client(request, kind, model):
    return kind(model.url, stream=request.param)


@pytest.mark.slow
def test_a_turn_with_parallel_calls_parses_and_is_recorded(model, client):
    model.on("Greet.")
    model.on("List.", Say("Looking.", [shell("ls"), shell("echo 'é'")]), Say("Two files."))

    assert client.say("Greet.").text == "Done: Greet."
    looking = client.say("List.")
    assert looking.text == "Looking."
    assert looking.calls == [("bash", {"command": "ls"}), ("bash", {"command": "echo 'é'"})]
    final = client.answer("a b", "é")

    assert (final.text, final.calls) == ("Two files.", [])
    call = model.last
    assert (call.api, call.system, call.side) == (client.api, SYSTEM, False)
    assert (call.prompts, call.results) == (["Greet.", "List."], ["a b", "é"])
    assert "Looking." in call.text
    assert (call.input_tokens, call.cache_read_tokens) == (final.prompt_tokens, final.cached_tokens)
    assert not model.rejections


@pytest.mark.slow
def test_the_cache_serves_a_kept_prefix_and_nothing_after_a_change(model, client):
    first = client.say("One. " * 500)
    kept = list(client.history)
    second = client.say("Two. " * 500)
    client.history = kept
    rewound = client.say("Three. " * 500)
    client.history = []
    changed = client.say("Other. " * 500)

    assert first.cached_tokens == 0
    for reply in (second, rewound):
        assert first.prompt_tokens - 128 < reply.cached_tokens < first.prompt_tokens + 100
    assert changed.cached_tokens < first.prompt_tokens - 500


def test_a_call_without_its_result_is_refused(model, client):
    model.on("List.", Say(calls=[shell("ls")]))
    client.say("List.")
    with pytest.raises(client.error) as raised:
        client.say("Never mind.")
    assert model.last.status == 400
    assert model.last.rejection[:40] in str(raised.value)


def test_a_scripted_failure_is_no_rejection_and_can_pass(model, client):
    model.on("Try.", Say("At last.", status=429, times=1))
    with pytest.raises(client.error, match="429"):
        client.say("Try.")
    assert client.send().text == "At last."
    assert [call.status for call in model.calls] == [429, 200]
    assert not model.rejections


def test_a_scripted_size_is_reported(model, client):
    model.on("Fill.", Say(input_tokens=900_000))
    assert client.say("Fill.").prompt_tokens == 900_000


def test_only_the_right_key_is_taken(kind):
    with ScriptedModel(api_key=KEY) as model:
        assert kind(model.url, stream=False).say("Hello").text == "Done: Hello"
    with ScriptedModel(api_key="another") as model, pytest.raises(kind.error, match="401"):
        kind(model.url, stream=False).say("Hello")


def test_a_lenient_model_answers_anything_and_records_nothing(kind):
    with ScriptedModel(lenient=True) as model:
        assert kind(model.url, stream=True).say("Anything").text == "Done: Hello"
        assert not model.calls
