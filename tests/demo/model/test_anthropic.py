import base64
import json
import struct
import zlib

import anthropic
import pytest

from tests.demo.model.wire import accepted, assistant, post, refusal, user

PATH = "/v1/messages"
MARK = {"type": "ephemeral"}
CALL = {"type": "tool_use", "id": "a", "name": "bash", "input": {}}
RESULT = {"type": "tool_result", "tool_use_id": "a", "content": "ok"}
SEARCH = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
NOTICE = {"role": "system", "content": "A notice."}
REFERENCE = {"type": "tool_reference", "tool_name": "gone"}
LONG = "word " * 1000


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def request(*messages, **fields):
    return {"model": "claude-opus-5-6", "max_tokens": 100, "messages": list(messages), **fields}


def conversation(model, *prompts, **fields):
    messages = []
    for prompt in prompts:
        messages.append(user(prompt))
        messages.append(assistant(accepted(model, PATH, request(*messages, **fields))["content"]))
    return messages


@pytest.mark.parametrize(
    ("reason", "messages"),
    [
        ("without `tool_result`", [user("x"), assistant([CALL]), user("y")]),
        ("unexpected `tool_use_id`", [user("x"), assistant("y"), user([RESULT])]),
        ("must come first", [user("x"), assistant([CALL]), user([text("y"), RESULT])]),
        ("must be unique", [user("x"), *[assistant([CALL]), user([RESULT])] * 2]),
        ("server tool use", [user("x"), assistant([SEARCH]), user("y")]),
        ("role 'system' must follow", [user("x"), NOTICE, user("y")]),
        ("role 'system' must follow", [user("x"), assistant("y"), NOTICE]),
        ("non-empty content", [user([])]),
        ("non-whitespace", [user([text(" ")])]),
        ("compaction content", [user("x"), assistant([{"type": "compaction", "content": ""}]), user("y")]),
        ("Tool reference", [user("x"), assistant([CALL]), user([{**RESULT, "content": [REFERENCE]}])]),
        ("prefill", [user("x"), assistant("y")]),
        ("maximum of 4", [user([text("x", cache_control=MARK)] * 5)]),
        ("ttl='1h'", [user([text("x", cache_control=MARK), text("y", cache_control={**MARK, "ttl": "1h"})])]),
        ("Malformed", [{"content": "x"}]),
        ("between 1 and", []),
    ],
)
def test_refuses(model, reason, messages):
    assert reason in refusal(model, PATH, request(*messages))


@pytest.mark.parametrize(
    "messages",
    [
        [user("x"), assistant([CALL]), user([RESULT, text("y")])],
        [user("x"), user("y"), NOTICE, NOTICE],
        [assistant("x"), user("y")],
        [user("x"), assistant([SEARCH, CALL]), user([RESULT])],
    ],
)
def test_accepts(model, messages):
    assert accepted(model, PATH, request(*messages))["stop_reason"] == "end_turn"


def test_thinking_is_bound_to_all_that_precedes_it(model):
    history = conversation(model, "One.", "Two.", "Three.")
    accepted(model, PATH, request(*history[:2], user("Cut at the tail.")))
    for changed in (
        request(*history[:2], *history[4:], user("Cut in the middle.")),
        request(*history, user("x"), system="Another system prompt."),
        request(*history, user("x"), tools=[{"name": "new", "input_schema": {}}]),
    ):
        assert "bound to a different conversation" in refusal(model, PATH, changed)


def test_thinking_may_be_stripped_from_the_front_but_not_from_the_middle(model):
    history = conversation(model, "One.", "Two.", "Three.")

    def stripped(index):
        return request(*history[:index], assistant(history[index]["content"][1:]), *history[index + 1 :], user("x"))

    accepted(model, PATH, stripped(1))
    assert "different conversation" in refusal(model, PATH, stripped(3))


def test_changed_thinking_is_refused(model):
    history = conversation(model, "One.")
    history[1]["content"][0]["thinking"] = "Something else."
    assert "Invalid `signature`" in refusal(model, PATH, request(*history, user("x")))


def test_mismatches_are_dropped_on_request_and_counted(model):
    thinking = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
    body = request(*conversation(model, "One.", "Two."), user("x"), system="Another.", thinking=thinking)
    assert "needs adaptive thinking and the beta" in refusal(model, PATH, body)
    accepted(model, PATH, body, headers={"anthropic-beta": "thinking-binding-controls-2026-08-01"})
    assert model.last.dropped_thinking == 2


def test_an_older_model_does_not_bind_thinking(model):
    history = conversation(model, "One.")
    accepted(model, PATH, request(*history, user("x"), system="Another.", model="claude-sonnet-4-5"))
    assert model.last.dropped_thinking == 0


def test_a_thread_holds_the_history(model):
    model.on("One.")
    model.on("Two.")
    first = accepted(model, PATH, request(user("One."), system="Held.", thread={"type": "create"}))
    accepted(model, PATH, request(user("Two."), thread={"type": "continue", "previous_message_id": first["id"]}))
    assert (model.last.system, model.last.prompts) == ("Held.", ["One.", "Two."])

    lost = post(model, PATH, request(user("Two."), thread={"type": "continue", "previous_message_id": "msg_0"}))
    assert (lost.status_code, lost.json()["error"]["details"]) == (404, {"error_code": "thread_not_found"})


@pytest.mark.parametrize(("blocks_added", "hit"), [(19, True), (20, False)])
def test_the_cache_is_read_twenty_blocks_back(model, blocks_added, hit):
    accepted(model, PATH, request(user([text(LONG)]), cache_control=MARK))
    later = request(user([text(LONG), *[text("more")] * blocks_added]), cache_control=MARK)
    assert bool(accepted(model, PATH, later)["usage"]["cache_read_input_tokens"]) is hit


@pytest.mark.parametrize("body", [request(user(LONG)), request(user("Short."), cache_control=MARK)])
def test_an_unmarked_or_short_prompt_is_not_cached(model, body):
    accepted(model, PATH, body)
    assert accepted(model, PATH, body)["usage"]["cache_read_input_tokens"] == 0


def test_counting_tokens_is_a_side_call(model):
    sdk = anthropic.Anthropic(base_url=model.url, api_key="x")
    assert sdk.messages.count_tokens(model="claude-opus-5-6", messages=[user(LONG)]).input_tokens == len(LONG) // 4
    assert model.calls[0].side


def test_vertex(model):
    sdk = anthropic.AnthropicVertex(region="global", project_id="p", access_token="x", base_url=f"{model.url}/v1")
    assert sdk.messages.create(**request(user("Hello"))).content[-1].text == "Done: Hello"
    with sdk.messages.stream(**request(user("Again"))) as stream:
        assert stream.get_final_text() == "Done: Again"
    assert [call.path.rpartition(":")[2] for call in model.calls] == ["rawPredict", "streamRawPredict"]


def test_bedrock(model):
    path, body = "/model/us.anthropic.claude-opus-5-6/invoke", {"max_tokens": 100, "messages": [user("Hello")]}
    assert accepted(model, path, body)["content"][-1]["text"] == "Done: Hello"
    assert "not permitted" in refusal(model, path, {**body, "stream": True})

    data, events = post(model, f"{path}-with-response-stream", body).content, []
    while data:
        length, header_length = struct.unpack_from(">II", data)
        frame, data = data[:length], data[length:]
        assert frame[-4:] == struct.pack(">I", zlib.crc32(frame[:-4]))
        events.append(json.loads(base64.b64decode(json.loads(frame[12 + header_length : -4])["bytes"])))
    assert "".join(event.get("delta", {}).get("text", "") for event in events) == "Done: Hello"
    assert events[-1] == {"type": "message_stop"}
