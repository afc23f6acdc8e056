"""`ctxproxy serve`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ctxproxy.cli import output
from ctxproxy.cli.common import Routes, open_project
from ctxproxy.cli.proxy_options import AutoTrim, Guard, Hosts, NoAuth, proxy_settings
from ctxproxy.workspace import find_root


def serve_command(
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one. Default: the same as last time."),
    ] = None,
    route: Routes = None,
    host: Hosts = None,
    guard: Guard = None,
    trim: AutoTrim = None,
    no_auth: NoAuth = False,
) -> None:
    """Run a proxy for agents that are started elsewhere.

    It listens on loopback until it is stopped. `ctxproxy env` points an agent at it.

    Examples:
      ctxproxy serve           # Until Ctrl-C
      ctxproxy serve --port 0  # On a free port, for once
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

    def warn(message: str) -> None:
        output.say(message, "warning", stream=sys.stderr, hang=2)

    with open_project() as project:
        settings = proxy_settings(project.settings, route, host, guard, trim)
    serve(settings, port, str(find_root(Path.cwd().resolve())) if no_auth else None, announce, warn)
