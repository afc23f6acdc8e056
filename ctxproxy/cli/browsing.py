"""ui."""

import os
import sys
from typing import Annotated

import typer

from ctxproxy.cli import output
from ctxproxy.state.app import App

Port = Annotated[
    int | None, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one. Default: 8484, if it is free.")
]

NoOpen = Annotated[bool, typer.Option("--no-open", help="Only print the URL, and start no browser.")]


def serve_page(app: App, workspace: str, port: int | None, routes: list[str], *, no_open: bool) -> None:
    from ctxproxy.web.server import Server

    has_screen = sys.platform == "darwin" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    with Server(app, workspace, port, routes) as server:
        print(server.url, flush=True)
        output.say("Whoever has this URL can read and rewind your sessions. Ctrl-C stops.", "quiet", stream=sys.stderr)
        if has_screen and sys.stdout.isatty() and not no_open:
            server.open_in_browser()
        server.run()
