import base64
import json

import pytest
from google import genai

from ctxproxy.testing.model import Say, tool
from tests.demo.model.wire import accepted, post, refusal

PATH = "/v1beta/models/gemini-3-pro:generateContent"
DUMMY = "skip_thought_signature_validator"
TEXT = {"text": "x"}
UNSIGNED = {"functionCall": {"name": "f", "args": {}}}
CALL = {**UNSIGNED, "thoughtSignature": DUMMY}
RESULT = {"functionResponse": {"name": "f", "response": {"output": "ok"}}}


def user(*parts):
    return {"role": "user", "parts": list(parts)}


def own(*parts):
    return {"role": "model", "parts": list(parts)}


@pytest.mark.parametrize(
    ("reason", "contents"),
    [
        ("function call turn must come", [own(CALL), user(RESULT)]),
        ("function call turn must come", [user(TEXT), own(TEXT), own(CALL), user(RESULT)]),
        ("function response turn must come", [user(TEXT), own(TEXT), user(RESULT)]),
        ("number of function response", [user(TEXT), own(CALL, CALL), user(RESULT), user(RESULT)]),
        ("number of function response", [user(TEXT), own(CALL), user(TEXT)]),
        ("must not be empty", [user()]),
        ("ending with a model turn", [user(TEXT), own(TEXT)]),
        ("valid role", [{"role": "assistant", "parts": [TEXT]}]),
        ("missing a thought_signature", [user(TEXT), own(UNSIGNED), user(RESULT), own(CALL), user(RESULT)]),
        ("Corrupted", [user(TEXT), own({**UNSIGNED, "thoughtSignature": "bWFkZSB1cA=="}), user(RESULT)]),
        ("not specified", []),
    ],
)
def test_refuses(model, reason, contents):
    assert reason in refusal(model, PATH, {"contents": contents})


@pytest.mark.parametrize(
    "contents",
    [
        [user(TEXT), own(UNSIGNED), user(RESULT), user(TEXT)],
        [user(TEXT), own(CALL, UNSIGNED), user(RESULT, RESULT)],
        [user(TEXT), own({**CALL, "thoughtSignature": base64.b64encode(DUMMY.encode()).decode()}), user(RESULT)],
    ],
)
def test_accepts(model, contents):
    assert accepted(model, PATH, {"contents": contents})["candidates"][0]["finishReason"] == "STOP"


def test_an_older_model_needs_no_signature(model):
    accepted(model, PATH.replace("3-pro", "2.5-pro"), {"contents": [user(TEXT), own(UNSIGNED), user(RESULT)]})
    assert model.last.results == ["ok"]


def test_a_cache_of_its_own_excludes_a_system_instruction(model):
    body = {"contents": [user(TEXT)], "cachedContent": "cachedContents/1", "system_instruction": {"parts": [TEXT]}}
    assert "CachedContent" in refusal(model, PATH, body)


def test_calls_have_no_ids_and_only_the_first_is_signed(model):
    model.on("x", Say(calls=[tool("f", {}), tool("f", {})]))
    first, second = accepted(model, PATH, {"contents": [user(TEXT)]})["candidates"][0]["content"]["parts"]
    assert first.pop("thoughtSignature")
    assert first == second == UNSIGNED


def test_a_stream_without_sse_is_one_array(model):
    chunks = accepted(model, PATH.replace(":generate", ":streamGenerate"), {"contents": [user(TEXT)]})
    assert "".join(chunk["candidates"][0]["content"]["parts"][0]["text"] for chunk in chunks) == "Done: x"


def test_code_assist_wraps_request_and_answer(model):
    body = {"model": "gemini-3-pro", "project": "p", "request": {"contents": [user(TEXT)]}}
    events = post(model, "/v1internal:streamGenerateContent?alt=sse", body).text.split("\r\n\r\n")[:-1]
    candidates = [json.loads(event.removeprefix("data: "))["response"]["candidates"][0] for event in events]
    assert [candidate.get("finishReason") for candidate in candidates] == [None, "STOP"]


def test_vertex(model):
    with genai.Client(vertexai=True, api_key="x", http_options={"base_url": model.url}) as sdk:
        assert sdk.models.generate_content(model="gemini-3-pro", contents="Hello").text == "Done: Hello"
    assert "/publishers/google/models/" in model.last.path


def test_counting_tokens_is_a_side_call(model):
    with genai.Client(api_key="x", http_options={"base_url": model.url}) as sdk:
        assert sdk.models.count_tokens(model="gemini-3-pro", contents="word" * 50).total_tokens == 50
    assert model.calls[0].side
