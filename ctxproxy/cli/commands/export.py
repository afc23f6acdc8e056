"""`ctxproxy export`."""

import os
import sys
from contextlib import nullcontext
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from ctxproxy.cli import output
from ctxproxy.cli.common import AsJson, SessionName, opened, session_to_read
from ctxproxy.errors import CtxproxyError
from ctxproxy.lookup.sessions import label
from ctxproxy.reports import listings
from ctxproxy.text import wording


class Format(StrEnum):
    SESSION = "session"
    MARKDOWN = "markdown"


def export_command(
    file: Annotated[Path, typer.Argument(metavar="FILE", dir_okay=False, help="Where to write it. - is stdout.")],
    kind: Annotated[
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
    from ctxproxy.sharing.destination import written
    from ctxproxy.sharing.exporting import write_session
    from ctxproxy.sharing.markdown import as_markdown
    from ctxproxy.sharing.masking import Masker

    kind, to_stdout = kind or _format_of(file), str(file) == "-"
    if to_stdout and (as_json or (kind is Format.SESSION and sys.stdout.isatty())):
        raise typer.BadParameter("name a file: stdout is a terminal, or is taken by --json", param_hint="FILE")
    masker = Masker(os.environ)
    with opened() as app:
        chosen = session_to_read(app, session)
        turns = listings.session_json(app, chosen)["turns"]
        if not turns:
            raise CtxproxyError(f"Session {label(chosen)} has no turns to export. Name another with --session.")
        replaces = yes or (not to_stdout and _may_replace(file))
        with nullcontext(sys.stdout.buffer) if to_stdout else written(file, replaces=replaces) as stream:
            if kind is Format.MARKDOWN:
                stream.write(as_markdown(app, chosen, masker, all_branches=all_branches).encode())
            else:
                write_session(app, chosen, masker, stream, all_branches=all_branches)
            stream.flush()
    if as_json:
        known = {"session": chosen.id, "file": str(file.absolute()), "format": kind.value, "turns": turns}
        output.print_json(known | {"all": all_branches, "secrets_masked": masker.count})
        return
    report = sys.stderr if to_stdout else sys.stdout
    where = "" if to_stdout else f", to {file}"
    output.say(f"Exported session {label(chosen)}, {wording.counted(turns, 'turn')}{where}", "title", stream=report)
    output.say(f"Masked {wording.counted(masker.count, 'secret')}. Others may remain: read it first.", stream=report)
    if kind is Format.SESSION or all_branches:
        held = "every branch, rewound turns included" if all_branches else "the current branch"
        files = ", and each snapshotted file that is not ignored" if kind is Format.SESSION else ""
        output.say(f"It holds {held}{files}.", stream=report)


def _format_of(file: Path) -> Format:
    from ctxproxy.sharing.destination import names_another_format, names_markdown

    if names_another_format(file):
        state = "exists and is named" if file.is_file() else "is named"
        raise CtxproxyError(
            f"{file} {state} like a format that export does not write, so nothing was written. End the name in .ctx"
            " for a file to import or in .md for one to read, or choose with --format."
        )
    return Format.MARKDOWN if names_markdown(file) else Format.SESSION


def _may_replace(file: Path) -> bool:
    """Asks, if there is a file to lose."""
    if not file.is_file():
        return False
    if not output.can_ask():
        raise CtxproxyError(
            f"{file} exists, and there is no terminal to ask on. Name another file, or add --yes to replace it."
        )
    output.confirm(wording.harmless(f"{file} exists. Replace it?"))
    return True
