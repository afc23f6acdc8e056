"""`ctxproxy export`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ctxproxy.cli import output
from ctxproxy.cli.common import AsJson, SessionName, open_project, typed_path
from ctxproxy.errors import CtxproxyError
from ctxproxy.lookup.sessions import label
from ctxproxy.project.keeping import FileExists, Format
from ctxproxy.text import wording


def export_command(
    file: Annotated[Path, typer.Argument(metavar="FILE", dir_okay=False, help="Where to write it. - is stdout.")],
    format: Annotated[
        Format | None,
        typer.Option(
            "--format", metavar="FORMAT", case_sensitive=False, help="session or markdown. Default: by FILE's name."
        ),
    ] = None,
    all_branches: Annotated[
        bool, typer.Option("--all", help="Add the other branches: rewound turns and evicted outputs.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", "--force", help="Replace FILE without asking.")] = False,
    session: SessionName = None,
    as_json: AsJson = False,
) -> None:
    """Write a session to one file, to import or to read.

    The file holds the current branch as the model saw it, and its snapshots. Ignored files are left out, and secrets
    that ctxproxy recognises are masked.

    Examples:
      ctxproxy export bug.ctx        # To import elsewhere
      ctxproxy export bug.ctx --all  # With the turns that were rewound
      ctxproxy export session.md     # To read
      # As a comment on a pull request:
      ctxproxy export --format markdown - | gh pr comment --body-file -
    """
    to_stdout = str(file) == "-"
    if to_stdout and (as_json or output.in_chat() or (format != "markdown" and sys.stdout.isatty())):
        raise typer.BadParameter("name a file: stdout is a terminal, or is taken by --json", param_hint="FILE")
    with open_project() as project:
        chosen, target = project.session(session), sys.stdout.buffer if to_stdout else typed_path(file)
        try:
            done = project.export(target, format=format, all=all_branches, replace=yes, session=chosen)
        except FileExists:
            _ask_to_replace(file)
            done = project.export(target, format=format, all=all_branches, replace=True, session=chosen)
    if as_json:
        output.print_json(done)
        return
    report = output.stderr() if to_stdout else output.stdout()
    turns, where = wording.counted(done["turns"], "turn"), "" if to_stdout else f", to {file}"
    output.say(f"Exported session {label(chosen)}, {turns}{where}", "title", stream=report)
    masked = wording.counted(done["secrets_masked"], "secret")
    output.say(f"Masked {masked}. Others may remain: read it first.", stream=report)
    if done["format"] == "session" or all_branches:
        held = "every branch, rewound turns included" if all_branches else "the current branch"
        files = ", and each snapshotted file that is not ignored" if done["format"] == "session" else ""
        output.say(f"It holds {held}{files}.", stream=report)


def _ask_to_replace(file: Path) -> None:
    if not (output.can_ask() or output.in_chat()):
        raise CtxproxyError(
            f"{file} exists, and there is no terminal to ask on. Name another file, or add --yes to replace it."
        ) from None
    output.confirm(f"{file} exists. Replace it?")
