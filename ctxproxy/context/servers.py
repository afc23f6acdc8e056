"""Which MCP server a tool definition comes from. Only its name tells, and each agent builds that its own way."""

import re

from ctxproxy.dialects.shapes import dicts
from ctxproxy.jsonio import Json

_PREFIXED = re.compile(r"mcp__(.+?)(?:__|$)|mcp_([^_]+)_")
_OPENCODE_OWN = ("apply_patch", "plan_enter", "plan_exit")


def servers_of(tools: dict[str, Json], body: Json, agent: str) -> dict[str, str]:
    """By tool name. The agent's own tools are left out."""
    namespaces = _namespaces(body)
    servers = {}
    for name, definition in tools.items():
        if label := definition.get("mcp_server_name") or definition.get("server_label"):
            servers[name] = str(label)
        elif found := _PREFIXED.match(namespaces.get(name, "")) or _PREFIXED.match(name):
            servers[name] = found[1] or found[2]
        elif agent == "opencode" and "_" in name and name not in _OPENCODE_OWN:
            servers[name] = name.partition("_")[0]
    return servers


def _namespaces(body: Json) -> dict[str, str]:
    """The Responses API groups tools, in the request itself or in an item of its input."""
    holders = [body, *dicts(body.get("input"))]
    groups = [entry for holder in holders for entry in dicts(holder.get("tools"))]
    return {str(tool.get("name")): str(group.get("name")) for group in groups for tool in dicts(group.get("tools"))}
