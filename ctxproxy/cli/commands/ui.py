"""`ctxproxy ui`."""

from ctxproxy.cli.browsing import NoOpen, Port, serve_page
from ctxproxy.cli.common import Routes, opened, workspace_here


def ui_command(port: Port = None, no_open: NoOpen = False, route: Routes = None) -> None:
    """Serve the web page on loopback until stopped, and print its URL.

    It opens on the latest session in this folder.

    Examples:
      ctxproxy ui                        # Opens a browser if there is a screen
      ctxproxy ui --port 8765 --no-open  # For `ssh -L`
    """
    with opened() as app:
        serve_page(app, workspace_here(app), port, route or [], no_open=no_open)
