"""Bodies and WebSocket messages of any size, with the limit lowered so that these tests are quick."""

import json
import random
import socket
import ssl
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import h2.config
import h2.connection
import h2.events
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect
from websockets.sync.server import serve

from ctxproxy.proxy import limits
from tests.support.project import eventually
from tests.support.served import MESSAGES, asking, check_store, client_for, websocket_trust
from tests.support.talkers import Responses
from tests.support.wires import STREAM, Authority, Upstream

LIMIT = 3 * 2**20
LARGE_TEXT = "Grüß 🌍 " * (LIMIT // 6)
DONE = json.dumps({"type": "response.completed", "response": {"id": "resp_1", "status": "completed", "output": []}})


@pytest.fixture(autouse=True)
def lower_limit(live, monkeypatch):
    monkeypatch.setattr(limits, "LARGEST_BODY", LIMIT)
    yield
    live.stop()
    check_store(live)


def alerts(live):
    return "".join(alert["message"] for alert in live.json("alerts"))


@pytest.mark.parametrize("http2", [False, True])
def test_a_body_of_no_stated_length_arrives_as_it_was_sent(live, http2):
    pieces = [random.Random(seed).randbytes(2**20) for seed in range(8)]
    with Upstream() as upstream:
        live.settings["CTXPROXY_ROUTE"] = f"api.anthropic.com={upstream.url}"
        live.start()
        with client_for(live.variables, http2=http2) as client:
            assert client.post(MESSAGES, content=iter(pieces)).content == STREAM
            assert client.post(MESSAGES, json=asking("Hi.")).content == STREAM
    assert upstream.seen[0].body == b"".join(pieces)
    assert "unrecorded" in eventually(lambda: alerts(live))
    assert live.prompts() == ["Hi."]


def test_the_agent_is_read_no_faster_than_an_http2_upstream_allows(live, monkeypatch):
    authority, sent, leads = Authority(live.root / "ca"), [], []
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(authority.server_file)
    context.set_alpn_protocols(["h2"])

    def body():
        while len(sent) < 80:
            sent.append(1)
            yield bytes(2**20)

    def slow_upstream():
        peer, received = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False)), 0
        peer.initiate_connection()
        with context.wrap_socket(listener.accept()[0], server_side=True) as line:
            line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := line.recv(65536):
                for event in peer.receive_data(data):
                    if isinstance(event, h2.events.DataReceived):
                        received += len(event.data)
                        leads.append(len(sent) - received // 2**20)
                        peer.acknowledge_received_data(len(event.data), event.stream_id)
                    elif isinstance(event, h2.events.StreamEnded):
                        peer.send_headers(event.stream_id, [(":status", "200")])
                        peer.send_data(event.stream_id, b"%d" % received, end_stream=True)
                line.sendall(peer.data_to_send())

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=slow_upstream, daemon=True).start()
        monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
        live.settings["CTXPROXY_ROUTE"] = f"api.anthropic.com=https://127.0.0.1:{listener.getsockname()[1]}"
        live.start()
        with client_for(live.variables, http2=True) as client:
            assert int(client.post(MESSAGES, content=body()).text) == 80 * 2**20
    # The system's own buffers hold some megabytes.
    assert max(leads) < 50


@contextmanager
def socket_to(live, heard, answers, compression=None, **place):
    def upstream(line):
        with suppress(ConnectionClosed):
            for message in line:
                heard.append(message)
                for answer in answers.pop(0) if answers else [DONE]:
                    line.send(answer)

    with serve(upstream, "127.0.0.1", 0, max_size=None) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        live.settings["CTXPROXY_ROUTE"] += f",socket.test=http://127.0.0.1:{server.socket.getsockname()[1]}"
        agent = live.start(**place)
        trust = websocket_trust(live.variables)
        options = {"proxy": live.variables["HTTPS_PROXY"], "ssl": trust, "compression": compression}
        with connect("wss://socket.test/v1/responses", max_size=None, **options) as line:
            yield line, agent


def create(text):
    return json.dumps({"type": "response.create", "model": "gpt-x", "input": text}, ensure_ascii=False)


@pytest.mark.parametrize("compression", [None, "deflate"])
def test_a_large_message_passes_unrecorded_and_the_socket_goes_on(live, compression):
    heard, binary = [], LARGE_TEXT.encode()
    with socket_to(live, heard, [[DONE], [LARGE_TEXT, binary, DONE]], compression=compression) as (line, _):
        line.send(create(LARGE_TEXT))
        assert line.recv() == DONE
        line.send(create("Say much."))
        assert [line.recv() for _ in range(3)] == [LARGE_TEXT, binary, DONE]
        in_frames = create("é" * 200_000)
        line.send([in_frames[:9], "", in_frames[9:100_001], in_frames[100_001:]])
        assert line.recv() == DONE
        assert heard == [create(LARGE_TEXT), create("Say much."), in_frames]
    eventually(lambda: all(f"A {what} went through unrecorded" in alerts(live) for what in ("call", "response")))
    with live.app() as app:
        assert [node.outcome == "complete" for node in app.store.nodes.calls_in(str(live.dir))] == [False, True]


def test_a_large_message_is_refused_where_a_rewind_may_apply(live):
    heard = []
    with socket_to(live, heard, []) as (line, agent):
        live.writing_turns(agent, "a")
        live.ctx("rewind", "1", "--yes")
        line.send(create(LARGE_TEXT))
        assert "larger than 3 MB" in json.loads(line.recv())["error"]["message"]
        line.send(create("Hi."))
        assert line.recv() == DONE
    assert heard == [create("Hi.")]


def test_a_large_message_whose_paths_a_fork_would_rewrite_ends_the_socket(live):
    live.talker = Responses
    live.writing_turns(live.start(), "a")
    [fork] = live.json("fork")
    place = {"folder": Path(fork["dir"]), "session": fork["session"]}
    with socket_to(live, [], [[LARGE_TEXT, DONE]], **place) as (line, _), pytest.raises(ConnectionClosed):
        line.send(create("Say much."))
        line.recv()
