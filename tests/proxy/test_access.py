"""The token, the base URL, and what reaches the disk."""

import json
import os
import socket
import stat
from urllib.parse import quote, urlsplit

import httpx
import pytest
from websockets.sync.client import connect

from tests.support.project import eventually
from tests.support.served import KEY, MESSAGES, asking, everything_in, websocket_trust
from tests.support.wires import STREAM


def address(desk):
    return f"127.0.0.1:{urlsplit(desk.variables['HTTPS_PROXY']).port}"


@pytest.mark.parametrize("credentials", ["", "ctxproxy:wrong@", "ctxproxy:server@", "ctxproxy:..%2Fca@", "x:%C3%A9@"])
@pytest.mark.slow
def test_without_the_token_nothing_passes(desk, upstream, credentials):
    client = desk.client(proxy=f"http://{credentials}{address(desk)}")
    with pytest.raises(httpx.ProxyError, match="407"):
        client.post(MESSAGES, json=asking("Hi."))
    plain = client.post(upstream.url, content=b"x")
    assert plain.status_code == 407 and plain.headers["proxy-authenticate"].startswith("Basic")
    assert "ctxproxy env" in plain.text
    with pytest.raises(httpx.TransportError):
        client.post(upstream.url, content=iter([b"of no stated length"]))
    assert upstream.seen == []


def test_a_token_ties_each_connection_to_its_folder(server, desk, tmp_path_factory):
    with server.desk(tmp_path_factory.mktemp("other")) as other:
        desk.http.post(MESSAGES, json=asking("Here."))
        other.http.post(MESSAGES, json=asking("There."))
        assert (desk.prompts(), other.prompts()) == (["Here."], ["There."])


@pytest.mark.parametrize("also_proxied", [False, True])
def test_the_base_url_stands_for_a_model_host(desk, upstream, also_proxied):
    client = desk.http if also_proxied else desk.client(proxy=None)
    response = client.post(
        f"{desk.variables['CTXPROXY_BASE_URL']}/api.anthropic.com/v1/messages?beta=true", json=asking("Hi.")
    )
    assert response.content == STREAM
    assert upstream.seen[0].path == "/v1/messages?beta=true"
    assert desk.frames()[0].url == f"{MESSAGES}?beta=true"
    assert desk.variables["CTXPROXY_BASE_URL"][-20:] not in repr(upstream.seen)


def test_the_base_url_needs_the_token_and_a_model_host(desk, upstream):
    client, base = desk.client(proxy=None), desk.variables["CTXPROXY_BASE_URL"]
    for start in (f"{base}0", f"http://{address(desk)}/ctxproxy-", f"http://{address(desk)}"):
        assert client.post(f"{start}/api.anthropic.com/v1/messages").status_code == 403
    for host in (f"127.0.0.1:{upstream.port}", "", "api.anthropic.com:99999", "api.anthropic.com:x", "%ff"):
        response = client.post(f"{base}/{host}/v1/messages")
        assert response.status_code == 404 and "--host" in response.text
    assert upstream.seen == []


def test_no_credential_reaches_the_disk(desk, server, upstream):
    def echo(wire):
        text = json.dumps({"error": {"message": f"Bad key. {wire.path} {wire.seen.headers}"}})
        wire.whole(text.replace("/", "\\/").encode(), 401)

    def echo_in_stream(wire):
        wire.stream([b'event: error\ndata: {"type":"error","error":{"message":"Bad key %b"}}\n\n' % KEY.encode()])

    def echo_in_place_of_http(wire):
        wire.wfile.write(f"{KEY}\r\n\r\n".encode())

    client = desk.client(headers={})
    places = [{"x-api-key": KEY}, {"authorization": f"bearer {KEY}"}, {"cookie": f"a=b; session={KEY}"}, {}]
    for upstream.answer in (echo, echo_in_stream, echo_in_place_of_http):
        for headers in places:
            query = "" if headers else f"?key={quote(KEY, safe='')}"
            assert "0123456789" in client.post(MESSAGES + query, json=asking("Findable."), headers=headers).text

    trust = websocket_trust(desk.variables)
    options = {"proxy": desk.variables["HTTPS_PROXY"], "ssl": trust, "additional_headers": {"authorization": KEY}}
    with connect(f"wss://api.openai.com/v1/responses?api-key={quote(KEY, safe='')}", **options) as line:
        line.send(json.dumps({"type": "response.create", "model": "gpt-5.5", "input": "Over a socket."}))
        assert any(json.loads(message)["type"] == "response.completed" for message in line)

    with socket.create_connection(("127.0.0.1", int(address(desk).partition(":")[2]))) as broken:
        broken.sendall(f"POST /?key={KEY} and more HTTP/1.1\r\nx-api-key {KEY}\r\n\r\n".encode())
        assert b" 400 " in broken.recv(100)

    desk.frames(13)
    stored = everything_in(server.state)
    assert b"Findable." in stored and b"Over a socket." in stored and b"Bad key" in stored
    assert b"0123456789" not in stored


@pytest.mark.slow
def test_the_state_is_its_owners_alone_whatever_the_umask(own_server, tmp_path):
    own_server.state.mkdir(0o777)
    previous = os.umask(0)
    try:
        with own_server.serve(), own_server.desk(tmp_path) as desk:
            desk.http.post(MESSAGES, json=desk.rewind_a_turn())
            eventually((own_server.state / "collected").exists)
            modes = {path: path.stat().st_mode for path in [own_server.state, *own_server.state.rglob("*")]}
    finally:
        os.umask(previous)
    assert {"mitmproxy-ca.pem", "store.db", "store.db-wal", "files.db"} <= {path.name for path in modes}
    assert [path for path, mode in modes.items() if mode & (stat.S_IRWXG | stat.S_IRWXO)] == []
