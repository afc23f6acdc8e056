"""`ctxproxy import`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ctxproxy.cli import output
from ctxproxy.cli.common import AsJson, open_project, typed_path
from ctxproxy.text import wording


def import_command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What `ctxproxy export` wrote. - is stdin.")],
    name: Annotated[
        str | None, typer.Option(metavar="NAME", help="A name for the session. Default: the file's.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add an exported session here, to read and to fork.

    No file in this folder is touched, and a damaged export changes nothing.

    Examples:
      ctxproxy import bug.ctx  # A session named bug
      # From another machine:
      ssh far 'cd app && ctxproxy export -' | ctxproxy import -
    """
    from_stdin = str(file) == "-"
    if from_stdin and (output.in_chat() or sys.stdin is None or sys.stdin.isatty()):
        raise typer.BadParameter("name a file, or pipe one in", param_hint="FILE")
    with open_project() as project:
        known = project.import_(sys.stdin.buffer if from_stdin else typed_path(file), name=name)
    if as_json:
        output.print_json(known)
        return
    turns = wording.counted(known["turns"], "turn")
    output.say(f"Imported {turns} of {known['agent']}, as the session named {known['name']}", "title")
    if links := known["links_left_out"]:
        output.say(f"! Left out {wording.counted(links, 'link')} leading outside the folder.", "warning")
    output.say(
        f"  ctxproxy log --session {known['name']}\n"
        f"  ctxproxy fork --session {known['name']} last+\n"
        "A fork has the sender's files and conversation. Trust them as you would a branch of theirs."
    )
