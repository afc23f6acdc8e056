"""The official MCP client, and the small agents of `talkers` with it."""

from contextlib import asynccontextmanager, contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import ClientSession, StdioServerParameters, stdio_client
from mcp.shared.memory import create_connected_server_and_client_session

from ctxproxy.cli import explain
from ctxproxy.mcp.server import make_server
from ctxproxy.testing.model import Say, tool
from tests.support.project import CTXPROXY

PREFIX = "mcp__ctxproxy__"


def call(name, /, **arguments):
    return tool(PREFIX + name, arguments)


def mark(name):
    return Say(calls=[call("mark", name=name)])


def pop(summary, **named):
    return Say(calls=[call("pop", summary=summary, **named)])


class Tools:
    def __init__(self, portal, session):
        self._portal, self._session = portal, session

    def listed(self):
        return self._portal.call(self._session.list_tools).tools

    def result(self, name, /, **arguments):
        return self._portal.call(self._session.call_tool, name, arguments)

    def use(self, name, /, **arguments):
        result = self.result(name, **arguments)
        assert not result.isError, result.content
        return result.content[0].text

    def refusal(self, name, /, **arguments):
        result = self.result(name, **arguments)
        assert result.isError, result.content
        return result.content[0].text

    def give_to(self, agent):
        own = type(agent)._use

        def use(name, arguments):
            if not name.startswith(PREFIX):
                return own(agent, name, arguments)
            return self.result(name.removeprefix(PREFIX), **arguments).content[0].text

        agent._use = use
        return agent


@contextmanager
def _connected(session):
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(session) as connected:
        yield Tools(portal, connected)


def in_process(folder, environ):
    """Many times quicker than starting the command."""
    return _connected(create_connected_server_and_client_session(make_server(folder, environ, explain)))


def over_stdio(folder, environ):
    @asynccontextmanager
    async def session():
        command = StdioServerParameters(command=CTXPROXY[0], args=[*CTXPROXY[1:], "mcp"], env=environ, cwd=folder)
        async with stdio_client(command) as streams, ClientSession(*streams) as client:
            assert (await client.initialize()).serverInfo.name == "ctxproxy"
            yield client

    return _connected(session())
