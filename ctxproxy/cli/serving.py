"""serve and env."""

import os
import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from ctxproxy.cli import output
from ctxproxy.cli.common import AsJson, Routes, opened
from ctxproxy.cli.proxy_options import Guard, Hosts, NoAuth, Workspace, network_of
from ctxproxy.errors import CtxproxyError
from ctxproxy.network import Network, named_hosts
from ctxproxy.workspace import find_root


def serve_command(
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one. Default: the same as last time."),
    ] = None,
    route: Routes = None,
    host: Hosts = None,
    guard: Guard = None,
    no_auth: NoAuth = False,
) -> None:
    """Run a proxy for agents that are started elsewhere.

    It listens on loopback until it is stopped. `ctxproxy env` points an agent at it.
    """
    from ctxproxy.launch.serving import serve

    def announce(port: int) -> None:
        output.say(f"ctxproxy is listening on 127.0.0.1:{port}", "title", stream=sys.stderr)
        output.say(
            'In the folder that an agent will work in:  eval "$(ctxproxy env)"\n'
            "For a client that ignores proxy variables, that also sets a base URL:\n"
            "  ANTHROPIC_BASE_URL=$CTXPROXY_BASE_URL/api.anthropic.com\n"
            "  OPENAI_BASE_URL=$CTXPROXY_BASE_URL/api.openai.com/v1",
            stream=sys.stderr,
        )

    with opened(guard=guard) as app:
        app.listeners.append(lambda alert: output.say(alert.message, "warning", stream=sys.stderr, hang=2))
        network = network_of(app, route, host)
        if warning := network.unusable_proxy():
            output.say(warning, "warning", stream=sys.stderr, hang=2)
        serve(app, network, port, str(find_root(Path.cwd().resolve())) if no_auth else None, announce)


def env_command(workspace: Workspace = None, as_json: AsJson = False) -> None:
    """Print the variables that send an agent here through `serve`."""
    from ctxproxy.launch.tickets import Tickets
    from ctxproxy.proxy.environment import agent_variables, base_url

    with opened() as app:
        tickets = Tickets(app.settings.home)
        server = tickets.server()
        if server is None or not app.presence.is_held(server.proxy):
            raise CtxproxyError(
                "No `ctxproxy serve` is running. Start one in another terminal, or use `ctxproxy run -- CMD`."
            )
        ticket = tickets.issue(str(workspace or find_root(Path.cwd().resolve())), named_hosts(os.environ))
        variables = agent_variables(
            app.settings.home, Network(hosts=server.hosts), server.port, ticket.token, os.environ
        )
    variables["CTXPROXY_BASE_URL"] = base_url(server.port, ticket.token)
    if as_json:
        output.print_json(variables)
    else:
        print("\n".join(f"export {name}={shlex.quote(value)}" for name, value in variables.items()))
