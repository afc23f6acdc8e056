"""The options of the commands that start a proxy."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from ctxproxy.cli import output
from ctxproxy.config import READERS, Settings, unknown_variables
from ctxproxy.config.values import Refused


def _guard_size(written: str) -> int:
    try:
        return int(READERS["guard"](written))
    except Refused as refusal:
        raise typer.BadParameter(f"it {refusal}") from None


Hosts = Annotated[list[str] | None, typer.Option("--host", metavar="HOST", help="Record one more host, where it is.")]
NoAuth = Annotated[
    bool, typer.Option("--no-auth", help="Ask for no token. Other users of this machine can then use the proxy.")
]
Workspace = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR",
        exists=True,
        file_okay=False,
        resolve_path=True,
        help="The folder to snapshot. Default: the git top level, else this one.",
    ),
]
Guard = Annotated[
    int | None,
    typer.Option(
        metavar="[TOKENS]",
        parser=_guard_size,
        help="Save a tool output over this size (10,000) to a file, and give the model its ends and the path.",
    ),
]
AutoTrim = Annotated[
    bool | None,
    typer.Option("--trim/--no-trim", help="Swap old tool outputs for stubs whenever that pays."),
]
Tools = Annotated[
    bool, typer.Option("--tools", help="Give the agent the MCP tools context, mark, pop and recall for this run.")
]


def proxy_settings(
    settings: Settings, route: list[str] | None, host: list[str] | None, guard: int | None, trim: bool | None
) -> Settings:
    """The settings, with what these options add to them."""
    name_unknown_variables()
    return replace(
        settings,
        route=(*settings.route, *(route or ())),
        host=(*settings.host, *(host or ())),
        guard=settings.guard if guard is None else guard,
        trim=settings.trim if trim is None else trim,
    )


def tell(message: str, tone: str = "warning") -> None:
    output.say(f"ctxproxy: {message}", tone, stream=sys.stderr, hang=2)


def name_unknown_variables() -> None:
    for variable in unknown_variables(os.environ):
        output.warn(f"{variable} is no setting of ctxproxy, and has no effect.")
