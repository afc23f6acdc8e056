"""The four tools, on the official SDK."""

import asyncio
import os
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import psutil
from mcp.server.fastmcp import FastMCP
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import Field

from ctxproxy import jsonio
from ctxproxy.agents.mcp import SERVER, VARIABLES
from ctxproxy.config import load_settings
from ctxproxy.mcp import wording
from ctxproxy.project import Project

_READS = ToolAnnotations(readOnlyHint=True, openWorldHint=False)
_EDITS_CONTEXT = ToolAnnotations(readOnlyHint=False, destructiveHint=False, openWorldHint=False)
_NOT_DEFERRED = {"anthropic/alwaysLoad": True}
"""A model that has to search for `mark` never thinks of it in time."""


def proxy_variables() -> dict[str, str]:
    """Codex and the MCP SDKs give a server few variables. The proxy's own are then those of the process above."""
    inherited: dict[str, str] = {}
    with suppress(psutil.Error):
        inherited = psutil.Process(os.getppid()).environ()
    return {name: inherited[name] for name in VARIABLES if name in inherited} | dict(os.environ)


def make_server(folder: Path, environ: dict[str, str], explain: Callable[[Exception], str]) -> FastMCP:
    """`explain` puts a failure in words."""
    server = FastMCP(SERVER, wording.INSTRUCTIONS, log_level="ERROR")
    proxy = run if (run := environ.get("CTXPROXY_RUN", "")).isalnum() else None
    # Calls that the model made side by side take effect in their order.
    one_at_a_time = asyncio.Lock()

    async def answer(work: Callable[[Project], str]) -> CallToolResult:
        def opened() -> str:
            # Afresh, since the workspace is known only once the first session has begun.
            with closing(Project.open(folder, load_settings(environ))) as project:
                return work(project)

        try:
            async with one_at_a_time:
                text, failed = await asyncio.to_thread(opened), False
        except Exception as error:
            text, failed = explain(error), True
        # A lone surrogate in a recalled text or a path cannot be sent as JSON.
        valid = jsonio.encode(text).decode(errors="replace")
        return CallToolResult(content=[TextContent(type="text", text=valid)], isError=failed)

    @server.tool(description=wording.CONTEXT, annotations=_READS, meta=_NOT_DEFERRED)
    async def context() -> CallToolResult:
        return await answer(lambda project: wording.context_text(*project.agent_context(proxy)))

    @server.tool(description=wording.MARK, annotations=_EDITS_CONTEXT, meta=_NOT_DEFERRED)
    async def mark(name: Annotated[str, Field(description=wording.MARK_NAME)]) -> CallToolResult:
        def work(project: Project) -> str:
            project.agent_mark(name, proxy)
            return wording.marked(name.strip())

        return await answer(work)

    @server.tool(description=wording.POP, annotations=_EDITS_CONTEXT, meta=_NOT_DEFERRED)
    async def pop(
        summary: Annotated[str, Field(description=wording.POP_SUMMARY)],
        name: Annotated[str | None, Field(description=wording.POP_NAME)] = None,
    ) -> CallToolResult:
        return await answer(lambda project: "\n".join(project.agent_pop(summary, name, proxy).remarks))

    @server.tool(description=wording.RECALL, annotations=_READS, meta=_NOT_DEFERRED)
    async def recall(
        query: Annotated[str, Field(description=wording.RECALL_QUERY)],
        offset: Annotated[int, Field(description=wording.RECALL_OFFSET)] = 0,
    ) -> CallToolResult:
        return await answer(lambda project: project.agent_recall(query, offset, proxy))

    return server
