"""Gates, cuts and requests that are not model calls."""

import threading

import httpx
import pytest

from ctxproxy.testing.model import Say, subagent
from tests.demo.model.wire import post, refusal, user

ASKING = {"model": "m", "max_tokens": 100, "stream": True, "messages": [user("Go.")], "input": "Go."}
ASKING |= {"contents": [{"parts": [{"text": "Go."}]}]}
STREAMS = [
    "/v1/messages",
    "/v1/chat/completions",
    "/v1/responses",
    "/v1beta/models/gemini-3-pro:streamGenerateContent?alt=sse",
]


def read_until(chunks, wanted):
    received = ""
    while wanted not in received:
        received += next(chunks)
    return received


@pytest.mark.parametrize("path", STREAMS)
def test_a_gate_holds_the_second_half(model, path):
    gate = threading.Event()
    model.on("Go.", Say("HEADTAIL", gate=gate))
    with httpx.stream("POST", model.url + path, json=ASKING, trust_env=False) as response:
        chunks = response.iter_text()
        assert "TAIL" not in read_until(chunks, "HEAD")
        gate.set()
        assert "TAIL" in "".join(chunks)


@pytest.mark.parametrize("path", STREAMS)
def test_a_cut_breaks_the_connection_after_the_first_half(model, path):
    model.on("Go.", Say("HEADTAIL", cut=True, times=1))
    with httpx.stream("POST", model.url + path, json=ASKING, trust_env=False) as response:
        chunks = response.iter_text()
        assert "TAIL" not in read_until(chunks, "HEAD")
        with pytest.raises(httpx.RemoteProtocolError):
            next(chunks)
    assert "TAIL" in post(model, path, ASKING).text


@pytest.mark.parametrize("path", STREAMS)
@pytest.mark.parametrize("content", [b"{", b"[]", b"{}", b'{"messages":1,"input":1,"contents":1,"model":"m"}'])
def test_a_bad_body_is_refused_with_a_reason(model, path, content):
    assert refusal(model, path, None, content=content)


def test_an_intent_that_no_tool_serves_is_refused(model):
    model.on("Go.", Say(calls=[subagent("Help.")]))
    assert "the request's tools are: none" in refusal(model, "/v1/messages", ASKING)


def test_another_path_is_not_found_and_not_recorded(model):
    assert post(model, "/api/event_logging", {}).status_code == 404
    assert not model.calls
