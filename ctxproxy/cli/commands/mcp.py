"""`ctxproxy mcp`."""

from pathlib import Path

from ctxproxy.cli import explain


def mcp_command() -> None:
    """Serve an agent the tools to manage its own context.

    An MCP server on stdio, with the tools context, mark, pop and recall. The agent starts it, and must itself go
    through the proxy.

    Examples:
      ctxproxy run --tools -- claude            # Set it up for one run
      claude mcp add ctxproxy -- ctxproxy mcp   # Set it up for good
    """
    from ctxproxy.mcp.server import make_server, proxy_variables

    make_server(Path.cwd(), proxy_variables(), explain).run()
