"""How an agent is given our MCP server for one run."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ctxproxy import jsonio

SERVER = "ctxproxy"
VARIABLES = ("CTXPROXY_HOME", "CTXPROXY_RUN")
"""What the server needs of the agent's environment."""


@dataclass(frozen=True)
class McpServer:
    command: str
    args: list[str]
    env: dict[str, str]
    folder: Path
    """A private one for files that the agent is to read. It is deleted after the run."""


@dataclass(frozen=True)
class HomeWithFiles:
    """For an agent that takes servers only from its home folder. It is given a mirror of that, with more files."""

    variable: str
    folder: Path
    files: Mapping[str, str]


@dataclass(frozen=True)
class McpSetup:
    arguments: list[str] = field(default_factory=list)
    """They go first."""
    variables: Mapping[str, str] = field(default_factory=dict)
    home: HomeWithFiles | None = None


def as_json(value: object) -> str:
    return jsonio.decode(jsonio.dumps(value))
