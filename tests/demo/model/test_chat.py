import pytest

from ctxproxy.testing.model import Say, tool
from tests.demo.model.clients import strict_openai
from tests.demo.model.wire import accepted, assistant, post, refusal, user

PATH = "/v1/chat/completions"
ID = "abcDEF123"
CALLING = assistant(None, tool_calls=[{"id": ID, "type": "function", "function": {"name": "f", "arguments": "{}"}}])
RESULT = {"role": "tool", "tool_call_id": ID, "content": "ok"}


@pytest.mark.parametrize(
    ("reason", "messages"),
    [
        ("must be followed by tool messages", [user("x"), CALLING, user("y"), RESULT]),
        ("must be followed by tool messages", [user("x"), CALLING]),
        ("must be a response", [user("x"), RESULT]),
        ("must be a response", [user("x"), CALLING, RESULT, RESULT]),
        ("empty array", [user("x"), assistant("y", tool_calls=[]), user("z")]),
        ("empty array", []),
        ("Missing required", [user(None)]),
    ],
)
def test_refuses(model, reason, messages):
    assert reason in refusal(model, PATH, {"model": "gpt-5.5", "messages": messages})


@pytest.mark.parametrize(
    ("name", "reason", "messages"),
    [
        ("mistral-large", "'user' after role 'tool'", [user("x"), CALLING, RESULT, user("y")]),
        ("mistralai/Devstral-2", "either content or tool_calls", [user("x"), assistant(""), user("y")]),
        ("codestral-latest", "Expected last role", [user("x"), assistant("y")]),
        ("deepseek-reasoner", "reasoning_content", [user("x"), CALLING, RESULT, assistant("y"), user("z")]),
        ("o1-mini", "does not support 'system'", [{"role": "system", "content": "x"}, user("y")]),
    ],
)
def test_some_models_refuse_what_others_accept(model, name, reason, messages):
    assert reason in refusal(model, PATH, {"model": name, "messages": messages})
    accepted(model, PATH, {"model": "gpt-5.5", "messages": messages})


def test_mistral_sends_a_flat_error(model):
    assert post(model, PATH, {"model": "mistral-large", "messages": []}).json()["object"] == "error"


def test_deepseek_takes_empty_reasoning_and_needs_none_without_thinking(model):
    body = {"model": "deepseek-v4-pro", "messages": [user("x"), CALLING, RESULT]}
    plain = accepted(model, PATH, {**body, "thinking": {"type": "disabled"}})
    assert "reasoning_content" not in plain["choices"][0]["message"]
    body["messages"][1] = {**CALLING, "reasoning_content": ""}
    thought = accepted(model, PATH, body)
    assert thought["choices"][0]["message"]["reasoning_content"]
    assert thought["usage"]["prompt_cache_hit_tokens"] == 0


@pytest.mark.parametrize(("name", "has_usage"), [("gpt-5.5", False), ("mistral-large", True), ("deepseek-chat", True)])
def test_openai_alone_streams_no_usage_unasked(model, name, has_usage):
    model.on("Call.", Say(calls=[tool("f", {"a": 1})]))
    chunks = list(strict_openai(model.url).chat.completions.create(model=name, messages=[user("Call.")], stream=True))
    assert chunks[-1].choices[0].finish_reason == "tool_calls"
    assert any(chunk.usage for chunk in chunks) is has_usage


def test_azure_names_the_model_in_the_path(model):
    assert accepted(model, "/openai/deployments/mine/chat/completions", {"messages": [user("x")]})["model"] == "mine"
