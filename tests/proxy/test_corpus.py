"""What real providers answered, through the proxy."""

import json
from urllib.parse import urlsplit

import pytest

from ctxproxy.testing.model import ScriptedModel
from tests.dialects.recordings import corpus
from tests.support.served import Server
from tests.support.wires import Upstream

DIALECTS = ("anthropic", "openai-chat", "openai-responses", "gemini")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    hosts = {urlsplit(exchange.line["url"]).netloc for name in DIALECTS for exchange in corpus(name)}
    with ScriptedModel() as model, Upstream() as upstream:
        server = Server(tmp_path_factory.mktemp("corpus").resolve(), model, upstream, hosts)
        with server.serve():
            yield server


@pytest.mark.slow
@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_exchange_passes_byte_for_byte_and_is_stored_whole(desk, upstream, dialect):
    exchanges = corpus(dialect)
    for exchange in exchanges:
        line, content = exchange.line, exchange.content
        body = b"" if exchange.request is None else json.dumps(exchange.request, indent=1).encode()
        pieces = [content[at : at + 997] for at in range(0, len(content), 997)]
        upstream.answer = lambda wire, pieces=pieces, line=line: wire.stream(
            pieces, line["status"], line["response_headers"]
        )
        response = desk.http.request(line["method"], line["url"], content=body, headers=line["headers"])
        assert (upstream.seen[-1].body, response.status_code, response.content) == (body, line["status"], content)
        assert upstream.seen[-1].path == response.request.url.raw_path.decode()

    frames, listed = desk.frames(), desk.json("frames", "--all")
    with desk.app() as app:
        for exchange, frame, row in zip(exchanges, frames, listed, strict=True):
            expected = exchange.line["expect"]
            found = {name: row[name] for name in expected} | {
                "tool_calls": [each["name"] for each in row["tool_calls"]]
            }
            assert found == {**expected, "tool_calls": expected["tool_calls"] or []}, exchange.label
            assert (row["dialect"], row["status"]) == (dialect, exchange.status), exchange.label
            assert app.store.frames.body(frame.upstream) == exchange.request or exchange.request is None
            assert app.store.frames.body(frame.response) == exchange.fold().body, exchange.label
    assert "unrecorded" not in desk.alerts()
