"""The user's own proxy, CA, base URLs and tools."""

import json
import os
import shutil
import ssl
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE
from types import SimpleNamespace

import pytest

from ctxproxy.network import Network
from ctxproxy.workspace.snapshots import watcher
from tests.support.project import eventually, tree_of
from tests.support.served import MESSAGES, asking, check_store, client_for, everything_in
from tests.support.surroundings import inside_run
from tests.support.wires import STREAM, Authority, OuterProxy, Upstream

SDKS = """
import anthropic, openai
from google import genai
messages = [{"role": "user", "content": "Hi."}]
anthropic.Anthropic(api_key="made-up").messages.create(model="claude-x", max_tokens=9, messages=messages)
openai.OpenAI(api_key="made-up").chat.completions.create(model="gpt-x", messages=messages)
with genai.Client(api_key="made-up") as google:
    google.models.generate_content(model="gemini-x", contents="Hi.")
"""


@pytest.fixture
def company(tmp_path):
    """A CA, and a server under it that only the company's proxy can reach by these names."""
    names = ("api.anthropic.com", "files.test", "direct.test")
    authority = Authority(tmp_path / "company", *names)
    with Upstream(authority) as site, OuterProxy(dict.fromkeys(names, site.port), "me:p@ss-word") as outer:
        site.ca, site.outer, site.proxy = str(authority.file), outer, f"http://me:p%40ss-word@127.0.0.1:{outer.port}"
        yield site


@pytest.mark.parametrize("variable", ["NO_PROXY", "no_proxy"])
def test_hosts_in_no_proxy_are_reached_directly_and_a_model_among_them_is_recorded(live, company, names, variable):
    environ = {"HTTPS_PROXY": company.proxy, "HTTP_PROXY": company.proxy, "SSL_CERT_FILE": company.ca}
    environ[variable] = ".anthropic.com, direct.test:443,plain.test"
    with Upstream() as plain, inside_run(live, **environ) as env:
        names |= {"api.anthropic.com": company.port, "direct.test": company.port, "plain.test": plain.port}
        assert "anthropic" not in env["NO_PROXY"] + env["no_proxy"]
        # This client ignores NO_PROXY, so each choice is the proxy's.
        with client_for(env, verify=ssl.create_default_context(cafile=env["SSL_CERT_FILE"])) as client:
            assert client.post(MESSAGES, json=asking("Hi.")).content == STREAM
            for url in ("https://direct.test/", "http://plain.test/", "https://files.test/"):
                assert client.get(url).content == STREAM
    assert [seen.path for seen in company.outer.seen] == ["files.test:443"]
    assert all("proxy-authorization" not in seen.headers for seen in [*company.seen, *plain.seen])
    assert live.prompts() == ["Hi."]


def test_the_outer_proxy_its_password_its_ca_and_no_proxy_are_honoured(live, company):
    environ = {"https_proxy": company.proxy, "http_proxy": company.proxy, "SSL_CERT_FILE": company.ca}
    with inside_run(live, **environ, NO_PROXY=".direct.test,10.0.0.0/8") as env:
        trust = ssl.create_default_context(cafile=env["SSL_CERT_FILE"])
        with client_for(env, verify=trust) as client:
            assert client.post(MESSAGES, json=asking("Hi.")).content == STREAM
            assert client.get("https://files.test/").content == STREAM
            assert client.get("http://files.test/a?b").text == "fetched http://files.test/a?b for files.test"
            assert client.get(f"http://127.0.0.1:{live.model.port}/").status_code == 404
        assert ".direct.test" in env["no_proxy"].split(",")
        assert Network(environ=env).outer_proxy("a.direct.test", 443, tls=True) is None
    assert [seen.path for seen in company.outer.seen] == [
        "api.anthropic.com:443",
        "files.test:443",
        "http://files.test/a?b",
    ]
    assert all("proxy-authorization" not in seen.headers for seen in company.seen)
    assert live.prompts() == ["Hi."]
    assert b"ss-word" not in everything_in(live.state)


def test_a_wrong_password_for_the_outer_proxy_is_named(live, company):
    with inside_run(live, HTTPS_PROXY=company.outer.url) as env, client_for(env) as client:
        assert client.post(MESSAGES, json=asking("Hi.")).status_code == 502
        assert "password in HTTPS_PROXY" in eventually(lambda: live.json("alerts"))[0]["message"]


@pytest.mark.slow
@pytest.mark.parametrize("is_chained", [False, True])
@pytest.mark.parametrize("tool", ["git", "curl", "pip", "npm"])
def test_tools_work_with_the_ca_in_their_own_settings(live, company, names, tool, is_chained):
    command, content_type, answer = {
        "git": (["git", "ls-remote", "https://files.test/r"], "text/plain", "1" * 40 + "\trefs/heads/found\n"),
        "curl": (["curl", "-sS", "--cacert", company.ca, "https://files.test/"], "text/plain", "found"),
        "pip": (
            [sys.executable, "-m", "pip", "index", "versions", "found", "-i", "https://files.test/", "--retries=0"],
            "text/html",
            '<a href="found-1.0-py3-none-any.whl">1.0</a>',
        ),
        "npm": (
            ["npm", "view", "x", "description", "--registry=https://files.test", "--fetch-retries=0"],
            "application/json",
            json.dumps(
                {"name": "x", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"description": "found"}}}
            ),
        ),
    }[tool]
    if not shutil.which(command[0]) or (tool == "pip" and not shutil.which("pip", path=os.path.dirname(command[0]))):
        pytest.skip(f"needs {tool}")
    live.write("../home/.gitconfig", f"[http]\nsslCAInfo = {company.ca}\n")
    live.write("../home/.config/pip/pip.conf", f"[global]\ncert = {company.ca}\ndisable-pip-version-check = 1\n")
    live.write("../home/.npmrc", f"cafile={company.ca}\nupdate-notifier=false\n")
    company.answer = lambda wire: wire.whole(
        b"ref: refs/heads/found\n" if wire.path.endswith("/HEAD") else answer.encode(),
        200,
        {"content-type": content_type},
    )
    names |= {} if is_chained else {"files.test": company.port}
    with inside_run(live, HTTPS_PROXY=company.proxy if is_chained else "") as env:
        done = subprocess.run(command, cwd=live.dir, env=env, capture_output=True, text=True)
    assert done.returncode == 0 and "found" in done.stdout, done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_git_pushes_and_clones_megabytes(live, company, names, scheme):
    def git_server(wire):
        path, _, query = wire.path.partition("?")
        variables = {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in wire.seen.headers.items()}
        variables |= {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": wire.command, "REMOTE_USER": "me"}
        variables |= {"GIT_PROJECT_ROOT": str(live.root), "GIT_HTTP_EXPORT_ALL": "1"}
        variables["CONTENT_TYPE"] = wire.headers.get("content-type", "")
        done = subprocess.run(["git", "http-backend"], input=wire.seen.body, env=live.env | variables, stdout=PIPE)
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        wire.stream([body], headers=dict(line.lower().split(": ", 1) for line in head.decode().splitlines()))

    # Past a megabyte, git sends a body of no stated length.
    live.write("large.bin", os.urandom(5_000_000))
    live.commit()
    live.git("init", "-q", "--bare", "../origin.git")
    with Upstream() as plain, inside_run(live, HTTPS_PROXY="", HTTP_PROXY="", GIT_SSL_CAINFO=company.ca) as env:
        site = company if scheme == "https" else plain
        site.answer, names["files.test"], url = git_server, site.port, f"{scheme}://files.test/origin.git"
        for words in (["push", "-q", url, "main"], ["clone", "-q", url, "../clone"]):
            subprocess.run(["git", *words], cwd=live.dir, env=env, check=True)
    assert tree_of(live.root / "clone") == live.tree()


@pytest.mark.slow
def test_base_url_variables_name_a_local_model_for_the_official_sdks(live):
    port = live.model.port
    urls = {
        "ANTHROPIC_BASE_URL": f"http://localhost:{port}",
        "OPENAI_BASE_URL": f"http://127.0.0.1:{port}/v1",
        "GOOGLE_GEMINI_BASE_URL": f"http://localhost:{port}",
    }
    with inside_run(live, **urls, NO_PROXY="localhost,127.0.0.1") as env:
        subprocess.run([sys.executable, "-c", SDKS], env=env, check=True)
    assert [frame["dialect"] for frame in live.json("frames", "--all")] == ["anthropic", "openai-chat", "gemini"]


def test_as_on_macos_with_no_watcher_and_folders_behind_a_link(live, monkeypatch):
    """There /tmp and /var are links."""
    monkeypatch.setattr(watcher, "sys", SimpleNamespace(platform="darwin"))
    (link := live.root / "link").symlink_to(live.root)
    live.settings["CTXPROXY_HOME"] = str(link / "state")
    live.writing_turns(live.start(), "a", "b")
    live.ctx("rewind", "2", "--yes", cwd=link / "app", env={"PWD": str(link / "app")})
    assert live.written() == ["a"]
    [fork] = live.json("fork", cwd=link / "app")
    assert live.written(Path(fork["dir"])) == ["a"]
    check_store(live)
