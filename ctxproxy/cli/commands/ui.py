"""`ctxproxy ui`."""

import os
import sys
from typing import Annotated

import typer

from ctxproxy.cli import output
from ctxproxy.cli.common import Routes, open_project
from ctxproxy.project import Project

Port = Annotated[
    int | None, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one. Default: 8484, if it is free.")
]
NoOpen = Annotated[bool, typer.Option("--no-open", help="Only print the URL, and start no browser.")]


def ui_command(port: Port = None, no_open: NoOpen = False, route: Routes = None) -> None:
    """Serve the web page on loopback until stopped, and print its URL.

    It opens on the latest session in this folder.

    Examples:
      ctxproxy ui                        # Opens a browser if there is a screen
      ctxproxy ui --port 8765 --no-open  # For `ssh -L`
    """
    with open_project() as project:
        serve_page(project, port, route or [], no_open=no_open)


def serve_page(project: Project, port: int | None, routes: list[str], *, no_open: bool) -> None:
    from ctxproxy.web.server import Server

    has_screen = sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    with Server(project, port, routes) as server:
        print(server.url, flush=True)
        output.say("Whoever has this URL can read and rewind your sessions. Ctrl-C stops.", "quiet", stream=sys.stderr)
        if has_screen and sys.stdout.isatty() and not no_open:
            server.open_in_browser()
        server.run()
