"""A SOCKS proxy in the user's variables. No name here resolves, so a call that went around it would fail."""

import asyncio
import ssl
from urllib.parse import urlsplit

import httpx
import pytest

from ctxproxy.proxy.addons.socks import SocksBridge
from tests.support.project import eventually
from tests.support.served import MESSAGES, asking, client_for, everything_in
from tests.support.socks import SocksServer
from tests.support.surroundings import inside_run
from tests.support.wires import STREAM, Authority, Upstream

LOGIN = "me:p%40ss-word@"


@pytest.fixture
def socks(tmp_path, live, names):
    authority = Authority(tmp_path / "company", "api.anthropic.com", "files.test")
    del live.settings["CTXPROXY_ROUTE"]
    live.settings["SSL_CERT_FILE"] = str(authority.file)
    with Upstream(authority) as site, Upstream() as plain:
        ports = {"api.anthropic.com": site.port, "files.test": site.port, "plain.test": plain.port}
        with SocksServer(ports, ("me", "p@ss-word")) as server:
            server.site, server.plain, server.url = site, plain, f"socks5h://{LOGIN}{server.address}"
            yield server


def trusting(env, **options):
    return client_for(env, verify=ssl.create_default_context(cafile=env["SSL_CERT_FILE"]), **options)


@pytest.mark.parametrize(
    ("variables", "scheme", "login", "drips"),
    [
        (["ALL_PROXY"], "socks5", LOGIN, False),
        (["https_proxy", "http_proxy"], "socks5h", LOGIN, True),
        (["all_proxy"], "socks", "", False),
    ],
)
def test_recorded_tunnelled_and_plain_calls_go_through_it(live, socks, variables, scheme, login, drips):
    socks.credentials, socks.drips = login and socks.credentials, drips
    environ = dict.fromkeys(variables, f"{scheme}://{login}{socks.address}/")
    with inside_run(live, **environ) as env, trusting(env) as client:
        assert client.post(MESSAGES, json=asking("Hi.")).content == STREAM
        for url in ("https://files.test/", "http://plain.test/a?b"):
            assert client.get(url).content == STREAM
    assert socks.seen == ["api.anthropic.com:443", "files.test:443", "plain.test:80"]
    assert [seen.path for seen in socks.plain.seen] == ["/a?b"]
    assert all("proxy-authorization" not in seen.headers for seen in [*socks.site.seen, *socks.plain.seen])
    assert live.prompts() == ["Hi."]
    assert b"ss-word" not in everything_in(live.state)


def test_the_bridge_to_it_serves_nobody_without_its_token(socks):
    async def answers():
        bridge, found = SocksBridge(urlsplit(socks.url)), []
        for token in ("guess", bridge.token):
            reader, writer = await asyncio.open_connection(*bridge.address)
            writer.write(f"CONNECT files.test:443 HTTP/1.1\r\nProxy-Authorization: Bearer {token}\r\n\r\n".encode())
            found.append(await reader.readline())
            writer.close()
        return found

    assert asyncio.run(answers()) == [b"", b"HTTP/1.1 200 OK\r\n"]
    assert socks.seen == ["files.test:443"]


def test_a_host_in_no_proxy_is_not_sent_to_it(live, socks, names):
    names["api.anthropic.com"] = socks.site.port
    with inside_run(live, ALL_PROXY=socks.url, NO_PROXY=".anthropic.com") as env, trusting(env) as client:
        assert client.post(MESSAGES, json=asking("Hi.")).content == STREAM
        assert client.get("https://files.test/").content == STREAM
    assert socks.seen == ["files.test:443"]


@pytest.mark.parametrize(
    ("login", "is_known", "cause"),
    [("me:wrong@", True, "another user and password"), ("", True, "user and password"), (LOGIN, False, "unreachable")],
)
def test_its_refusal_is_named(live, socks, login, is_known, cause):
    if not is_known:
        socks.ports.clear()
    with inside_run(live, ALL_PROXY=f"socks5://{login}{socks.address}") as env, trusting(env) as client:
        assert client.post(MESSAGES, json=asking("Hi.")).status_code == 502
        message = eventually(lambda: live.json("alerts"))[0]["message"]
    assert cause in message and "ALL_PROXY" in message


def test_a_replay_and_an_alert_go_through_it(live, socks):
    with inside_run(live, ALL_PROXY=socks.url) as env, trusting(env) as client:
        client.post(MESSAGES, json=asking("Hi."))
    own = {"ALL_PROXY": socks.url, "ANTHROPIC_API_KEY": "made-up", "CTXPROXY_NOTIFY": "json://plain.test/hook"}
    live.ctx("replay", "1", env=own)
    live.ctx("alerts", "--test", env=own)
    assert socks.seen == ["api.anthropic.com:443", "api.anthropic.com:443", "plain.test:80"]
    socks.credentials = ("me", "another")
    assert "Could not reach" in live.ctx("replay", "1", env=own, status=1).stderr


def test_a_replay_through_something_that_hangs_up_gets_a_plain_error(live, socks):
    with inside_run(live, ALL_PROXY=socks.url) as env, trusting(env) as client:
        client.post(MESSAGES, json=asking("Hi."))
    socks.verify_request = lambda request, _: not request.recv(100)
    own = {"ALL_PROXY": socks.url, "ANTHROPIC_API_KEY": "made-up"}
    assert "does not speak SOCKS5" in live.ctx("replay", "1", env=own, status=1).stderr


@pytest.mark.parametrize("url", ["socks4://me:secret@127.0.0.1:1", "pac+http://secret/", "http://me:secret#1@host:8"])
def test_a_proxy_that_cannot_be_used_is_refused(live, url):
    for command in (["run", "--", "touch", "started"], ["serve", "--port", "0"]):
        error = live.ctx(*command, env={"ALL_PROXY": url}, status=1).stderr
        assert error.count("ALL_PROXY is no proxy URL") == 1 and "secret" not in error
    assert not (live.dir / "started").exists()


def test_plain_http_is_refused_where_only_its_proxy_cannot_be_used(live, socks):
    with inside_run(live, HTTPS_PROXY=socks.url, HTTP_PROXY="socks4://127.0.0.1:1") as env, trusting(env) as client:
        assert client.get("https://files.test/").content == STREAM
        refused = client.get("http://plain.test/")
        with pytest.raises(httpx.HTTPError):
            client.get("https://unknown.test/")
    assert refused.status_code == 502 and "HTTP_PROXY is no proxy URL" in refused.text
