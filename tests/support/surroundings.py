"""The proxy in the test's own process, among the user's variables."""

import secrets
import socket
from contextlib import contextmanager

import pytest

from ctxproxy.launch.running import proxy_for
from ctxproxy.network import Network
from ctxproxy.recording import Client
from tests.support.served import check_store


@contextmanager
def inside_run(project, **environ):
    """The environment that `run` gives its child, when the user has these variables."""
    with pytest.MonkeyPatch.context() as patch, project.app() as app:
        for name, value in (project.env | environ).items():
            patch.setenv(name, value)
        with proxy_for(app, Network(), Client(secrets.token_hex(4), str(project.dir))) as run:
            yield project.env | environ | run.variables
    check_store(project)


@pytest.fixture
def names(monkeypatch):
    """The port on loopback that each name leads to, for the proxy in this process. No other name resolves."""
    ports, real = {}, socket.getaddrinfo

    def look_up(host, port, *rest, **options):
        if host not in (*ports, "127.0.0.1"):
            raise socket.gaierror(socket.EAI_NONAME, "not a name of this test")
        return real("127.0.0.1", ports.get(host, port), *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return ports
