"""`ctxproxy sessions`."""

from typing import Annotated

import typer

from ctxproxy.cli import output
from ctxproxy.cli.common import AsJson, not_in_chat, open_project
from ctxproxy.lookup.sessions import label
from ctxproxy.text import wording


def sessions_command(
    everywhere: Annotated[
        bool, typer.Option("--all", help="Of every workspace, forks included.", callback=not_in_chat)
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List the sessions of this workspace, newest first.

    Examples:
      ctxproxy sessions        # In this workspace
      ctxproxy sessions --all  # Everywhere, forks included
    """
    with open_project() as project:
        rows = project.sessions(all=everywhere)
        elsewhere = [] if everywhere else [label(each) for each in project.forks_elsewhere()]
    if as_json:
        output.print_json(rows)
    elif not rows:
        output.say(
            f"No sessions{'' if everywhere else ' in this folder'} yet. Start one with `ctxproxy run -- claude`."
        )
    else:
        room = max(output.width() - 56, 16) if output.stdout().isatty() else 100
        output.table(
            ["ID", "AGENT", "TURNS", "CONTEXT", "STATE", "ACTIVE", "FOLDER" if everywhere else "MODEL"],
            [
                [
                    f"{row['id']} {row['name'] or ''}".strip(),
                    row["agent"],
                    str(row["turns"]),
                    wording.tokens(row["context_tokens"]),
                    row["state"],
                    output.ago(row["updated"]),
                    wording.path_end(output.from_home(row["dir"]), room) if everywhere else row["model"] or "",
                ]
                for row in rows
            ],
            right=(2, 3),
            flexible=6,
        )
        if elsewhere:
            output.say(f"Forks in folders of their own: {wording.listed(elsewhere)}. --all lists them.", "quiet")
