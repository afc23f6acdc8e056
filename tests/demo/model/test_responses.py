import json
import threading

import pytest
import zstandard
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from ctxproxy.testing.model import Say, tool
from tests.demo.model.clients import strict_openai
from tests.demo.model.wire import accepted, assistant, post, refusal, user

PATH = "/v1/responses"
SIGNED_IN = "/backend-api/codex/responses"
CALL = {"type": "function_call", "call_id": "a", "name": "f", "arguments": "{}"}
OUTPUT = {"type": "function_call_output", "call_id": "a", "output": "ok"}


def request(*items, **fields):
    return {
        "model": "gpt-6",
        "input": list(items),
        "store": False,
        "include": ["reasoning.encrypted_content"],
        **fields,
    }


def without(item, field):
    return {name: value for name, value in item.items() if name != field}


def open_socket(model):
    return connect(model.url.replace("http", "ws") + PATH, proxy=None)


def create(socket, *items, **fields):
    """The event that ends the answer."""
    socket.send(json.dumps({"type": "response.create", **request(*items, **fields)}))
    while (event := json.loads(socket.recv()))["type"] not in ("response.completed", "error"):
        pass
    return event


@pytest.fixture(autouse=True)
def _prompts(model):
    for prompt in ("One.", "Two.", "Three."):
        model.on(prompt)


@pytest.mark.parametrize(
    ("reason", "body"),
    [
        ("No tool output found", request(user("x"), CALL, user("y"))),
        ("No tool output found", request({"type": "custom_tool_call", "call_id": "a", "name": "f", "input": ""})),
        ("No tool output found", request(user("x"), CALL, assistant("y"), OUTPUT, model="deepseek-v4")),
        ("No tool call found", request(user("x"), OUTPUT)),
        ("Duplicate item", request({**user("x"), "id": "msg_1"}, {**user("y"), "id": "msg_1"})),
        ("'input_text' with role", request(assistant([{"type": "input_text", "text": "x"}]), user("y"))),
        ("could not be verified", request({"type": "compaction", "encrypted_content": "made up"})),
        ("Mutually exclusive", request(user("x"), previous_response_id="resp_1", conversation="conv_1")),
        ("not found", request(user("x"), previous_response_id="resp_1")),
        ("Missing required", request()),
    ],
)
def test_refuses(model, reason, body):
    assert reason in refusal(model, PATH, body)


def test_a_call_id_may_come_again_and_a_prompt_may_follow_an_output(model):
    accepted(model, PATH, request(user("One."), CALL, assistant("y"), OUTPUT, CALL, OUTPUT, user("Two.")))
    assert (model.last.prompts, model.last.results) == (["One.", "Two."], ["ok", "ok"])


def test_reasoning_and_its_message_go_back_together_or_not_at_all(model):
    reasoning, message = accepted(model, PATH, request(user("One.")))["output"]

    def after(*items):
        return request(user("One."), *items, user("Two."))

    accepted(model, PATH, after(reasoning, message))
    accepted(model, PATH, after(without(message, "id")))
    assert "required following item" in refusal(model, PATH, after(reasoning))
    assert "required following item" in refusal(model, PATH, after(reasoning, without(message, "id")))
    assert "required 'reasoning' item" in refusal(model, PATH, after(message))
    assert "not persisted" in refusal(model, PATH, after(without(reasoning, "encrypted_content"), message), 404)
    assert "not persisted" in refusal(model, PATH, after({"id": message["id"]}), 404)
    other = accepted(model, PATH, request(user("Three.")))["output"][0]["encrypted_content"]
    assert "not be verified" in refusal(model, PATH, after({**reasoning, "encrypted_content": other}, message))


def test_a_stored_response_holds_the_history_but_not_the_instructions(model):
    responses = strict_openai(model.url).responses
    first = responses.create(model="gpt-6", input="One.", instructions="Be brief.")
    responses.create(model="gpt-6", input="Two.", previous_response_id=first.id)
    responses.create(model="gpt-6", input="Three.", previous_response_id=first.id)
    assert (model.last.system, model.last.prompts) == ("", ["One.", "Three."])

    responses.create(model="gpt-6", input=[*({"id": item.id} for item in first.output), user("Two.")])
    assert "Done: One." in model.last.text


def test_a_conversation_holds_the_history(model):
    for prompt in ("One.", "Two."):
        strict_openai(model.url).responses.create(model="gpt-6", input=prompt, conversation="conv_1")
    assert model.last.prompts == ["One.", "Two."]


def test_an_unstored_response_lives_as_long_as_its_socket(model):
    with open_socket(model) as socket:
        warm = create(socket, {"role": "developer", "content": "Be brief."}, generate=False)["response"]
        first = create(socket, user("One."), previous_response_id=warm["id"])["response"]
        create(socket, user("Two."), previous_response_id=first["id"])
    assert warm["output"] == []
    assert [call.side for call in model.calls] == [True, False, False]
    assert (model.last.websocket, model.last.system, model.last.prompts) == (True, "Be brief.", ["One.", "Two."])

    with open_socket(model) as socket:
        event = create(socket, user("Two."), previous_response_id=first["id"])
    assert (event["status"], event["error"]["code"]) == (400, "previous_response_not_found")
    assert "not found" in refusal(model, PATH, request(user("Two."), previous_response_id=first["id"]))


def test_the_cache_is_the_same_for_held_and_resent_history(model):
    opening = user("word " * 1000)
    with open_socket(model) as socket:
        first = create(socket, opening)["response"]
        held = create(socket, user("Two."), previous_response_id=first["id"])["response"]["usage"]
    resent = request(opening, *first["output"], user("Two."))
    assert accepted(model, PATH, resent)["usage"]["input_tokens_details"]["cached_tokens"] == held["input_tokens"]
    accepted(model, PATH, {**resent, "prompt_cache_key": "another"})
    assert model.last.cache_read_tokens == 0


def test_a_cut_closes_the_socket(model):
    model.on("One.", Say("Half an answer.", cut=True))
    with open_socket(model) as socket, pytest.raises(ConnectionClosed):
        create(socket, user("One."))


def test_an_interrupt_keeps_the_finished_items_and_the_socket(model):
    model.on("One.", Say("HEADTAIL", gate=threading.Event()))
    with open_socket(model) as socket:
        socket.send(json.dumps({"type": "response.create", **request(user("One."))}))
        name = json.loads(socket.recv())["response"]["id"]
        while "HEAD" not in socket.recv():
            pass
        interrupt = json.dumps({"type": "response.interrupt", "response_id": name, "mode": "discard_partial_items"})
        socket.send(interrupt)
        assert json.loads(socket.recv()) == {"type": "response.interrupt.accepted", "response_id": name}
        stopped = json.loads(socket.recv())["response"]
        assert (stopped["status"], [item["type"] for item in stopped["output"]]) == ("incomplete", ["reasoning"])

        socket.send(interrupt)
        assert json.loads(socket.recv())["type"] == "response.interrupt.failed"
        assert create(socket, user("Two."), previous_response_id=name)["type"] == "response.completed"
    assert model.last.text == "One.\nThinking it over.\nTwo."


def test_websockets_can_be_refused(model):
    model.refuse_websockets()
    with pytest.raises(InvalidStatus, match="426"), open_socket(model):
        pass


def test_a_sign_in_takes_zstd_but_keeps_nothing(model):
    packed = zstandard.compress(json.dumps(request(user("One."))).encode())
    answer = post(model, SIGNED_IN, content=packed, headers={"content-encoding": "zstd"}).json()
    assert model.last.prompts == ["One."]
    assert "Store must be" in refusal(model, SIGNED_IN, request(user("x"), store=True))
    assert "Unsupported" in refusal(model, SIGNED_IN, request(user("x"), previous_response_id=answer["id"]))


@pytest.mark.parametrize(("path", "trigger"), [(f"{PATH}/compact", []), (PATH, [{"type": "compaction_trigger"}])])
def test_a_compaction_hides_from_the_client_what_the_model_saw(model, path, trigger):
    output = accepted(model, path, request(user("One."), assistant("x"), user("Two."), *trigger))["output"]
    assert model.calls[-1].side
    assert "One." not in json.dumps(output[-1])
    accepted(model, PATH, request(output[-1], user("Three.")))
    assert model.last.text == "[[summary: One. | Two.]]\nThree."


def test_a_free_form_call_streams(model):
    model.on("One.", Say(calls=[tool("exec", "text(1)")]))
    events = list(strict_openai(model.url).responses.create(model="gpt-6", input="One.", stream=True))
    assert "".join(event.delta for event in events if "custom_tool_call_input.delta" in event.type) == "text(1)"


def test_counting_tokens_is_a_side_call(model):
    assert strict_openai(model.url).responses.input_tokens.count(model="gpt-6", input="word" * 50).input_tokens == 50
    assert model.calls[0].side
