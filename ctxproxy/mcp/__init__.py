"""The MCP server, with which an agent sees and manages its own context."""
