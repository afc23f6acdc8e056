"""Upstream at its worst. The agent sees what it would have seen without the proxy, and the store stays whole."""

import json
import threading

import httpx
import pytest
from mitmproxy import ctx

from ctxproxy.testing.model import Say
from tests.support.project import eventually
from tests.support.served import MESSAGES, asking, check_store, client_for
from tests.support.wires import ANSWER, EVENTS, STREAM, Upstream


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (429, b'{"type": "error", "error": {"type": "rate_limit_error", "message": "Slow down"}}'),
        (529, b'{"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}'),
        (502, b"<html>Bad \xff gateway</html>"),
        (500, b""),
    ],
)
def test_an_error_reaches_the_agent_as_it_was_sent(desk, upstream, status, body):
    upstream.answer = lambda wire: wire.whole(body, status, {"retry-after": "7"})
    response = desk.http.post(MESSAGES, json=asking("Hi."))
    assert (response.status_code, response.content, response.headers["retry-after"]) == (status, body, "7")
    upstream.forget()
    desk.http.post(MESSAGES, json=asking("Hi."))
    assert [(frame.status, bool(frame.error)) for frame in desk.frames()] == [(status, True), (200, False)]
    assert desk.prompts() == ["Hi."]


@pytest.mark.parametrize("http2", [False, True])
def test_a_host_that_refused_is_dialled_again(desk, server, http2):
    client, url = desk.client(http2=http2), "https://down.test/v1/messages"
    assert client.post(url, json=asking("Hi.")).status_code == 502
    with Upstream(port=server.free_port):
        assert client.post(url, json=asking("Hi.")).content == STREAM
    assert [frame.status for frame in desk.frames()] == [None, 200]


def test_a_certificate_that_cannot_be_verified_gets_no_call(desk, server):
    assert desk.http.post("https://untrusted.test/v1/messages", json=asking("Hi.")).status_code == 502
    assert server.untrusted.seen == []
    assert "SSL_CERT_FILE" in eventually(desk.alerts)


def test_a_reset_before_the_response_is_a_failed_frame(desk, upstream):
    upstream.answer = lambda wire: wire.reset()
    assert desk.http.post(MESSAGES, json=asking("Hi.")).status_code == 502
    assert desk.frames()[0].error


@pytest.mark.parametrize("http2", [False, True])
def test_a_reset_in_mid_stream_is_never_passed_off_as_the_end(desk, upstream, http2):
    arrived, received = threading.Event(), b""
    upstream.answer = lambda wire: (wire.stream(EVENTS[:3], ends=False), arrived.wait(60), wire.reset())
    client = desk.client(http2=http2)
    with pytest.raises(httpx.TransportError), client.stream("POST", MESSAGES, json=asking("Hi.")) as response:
        for chunk in response.iter_raw():
            received += chunk
            if received == b"".join(EVENTS[:3]):
                arrived.set()
    [frame] = desk.frames()
    assert frame.error and desk.body(frame.response)["content"] == ANSWER["content"]


def test_events_may_be_split_at_any_byte(desk, upstream):
    upstream.answer = lambda wire: wire.stream(bytes([byte]) for byte in STREAM)
    assert desk.http.post(MESSAGES, json=asking("Hi.")).content == STREAM
    [frame] = desk.frames()
    assert not frame.error and desk.body(frame.response)["content"] == ANSWER["content"]


@pytest.mark.parametrize(
    "broken",
    [
        b"data: {not JSON\n\n",
        b"\xff\xfe\x00\n\n",
        b'data: {"type": "content_block_delta", "index": "x", "delta": 3}\n\n',
        b"data: " + b"[" * 5000 + b"\n\n",
        b'data: {"type": "content_block_start", "index": 1, "content_block": %b}\n\n'
        % (b'{"a":' * 900 + b"1" + b"}" * 900),
    ],
    ids=range(5),
)
def test_a_broken_event_is_passed_on(desk, upstream, broken):
    events = [*EVENTS[:3], broken, *EVENTS[3:]]
    upstream.answer = lambda wire: wire.stream(events)
    assert desk.http.post(MESSAGES, json=asking("Hi.")).content == b"".join(events)
    eventually(lambda: desk.json("frames", "--all")[0]["complete"] or "nested" in desk.alerts())


def test_a_response_in_broken_compression_is_passed_on(desk, upstream):
    upstream.answer = lambda wire: wire.stream([b"\x1f\x8bnot gzip", b"at all"], headers={"content-encoding": "gzip"})
    with desk.http.stream("POST", MESSAGES, json=asking("Hi.")) as response:
        assert b"".join(response.iter_raw()) == b"\x1f\x8bnot gzipat all"
    assert "compression is broken" in eventually(desk.alerts)


@pytest.mark.parametrize("http2", [False, True])
def test_the_agent_hanging_up_closes_the_upstream_call(desk, upstream, http2):
    closed = threading.Event()
    upstream.answer = lambda wire: (wire.stream(EVENTS[:3], ends=False), wire.wait_for_hang_up(), closed.set())
    with (
        client_for(desk.variables, http2=http2) as client,
        client.stream("POST", MESSAGES, json=asking("Hi.")) as reply,
    ):
        next(reply.iter_raw())
    assert closed.wait(60)
    assert desk.frames()[0].error


@pytest.mark.slow
def test_the_agent_giving_up_on_a_stalled_upstream_closes_the_call(desk, upstream):
    closed = threading.Event()
    upstream.answer = lambda wire: (wire.wait_for_hang_up(), closed.set())
    with pytest.raises(httpx.ReadTimeout):
        desk.http.post(MESSAGES, json=asking("Hi."), timeout=httpx.Timeout(60, read=1))
    assert closed.wait(60)
    assert desk.frames(1)[0].status is None


def test_an_hour_of_silence_is_within_the_idle_limit(live):
    gate = threading.Event()
    live.model.on("Think.", Say("At last.", gate=gate))
    agent = live.start()
    with agent.http.stream("POST", MESSAGES, content=json.dumps(asking("Think."))) as response:
        [connection] = ctx.master.addons.get("proxyserver").connections.values()
        assert connection.timeout_watchdog.timeout > 3600
        gate.set()
        assert b"message_stop" in response.read()
    check_store(live)
