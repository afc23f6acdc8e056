"""export and import."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, BinaryIO

import typer

from ctxproxy.actions import views, wording
from ctxproxy.actions.sessions import label
from ctxproxy.cli import output
from ctxproxy.cli.common import AsJson, SessionName, opened, session_to_read, workspace_here
from ctxproxy.errors import CtxproxyError


class Format(StrEnum):
    SESSION = "session"
    MARKDOWN = "markdown"


def export_command(
    file: Annotated[Path, typer.Argument(metavar="FILE", dir_okay=False, help="Where to write it. - is stdout.")],
    kind: Annotated[
        Format | None,
        typer.Option("--format", metavar="FORMAT", help="session or markdown. Default: markdown if FILE ends in .md."),
    ] = None,
    session: SessionName = None,
    as_json: AsJson = False,
) -> None:
    """Write a session to one file, to import or to read.

    The file holds every branch and snapshot. As Markdown it tells the current branch. Secrets that ctxproxy recognises
    are masked.
    """
    from ctxproxy.actions.sharing.exporting import write_session
    from ctxproxy.actions.sharing.markdown import as_markdown
    from ctxproxy.actions.sharing.masking import Masker

    kind = kind or (Format.MARKDOWN if file.suffix == ".md" else Format.SESSION)
    to_stdout = str(file) == "-"
    if to_stdout and (as_json or (kind is Format.SESSION and sys.stdout.isatty())):
        raise typer.BadParameter("name a file: stdout is a terminal, or is taken by --json", param_hint="FILE")
    masker = Masker(os.environ)
    with opened() as app:
        chosen = session_to_read(app, session)
        turns = views.session_json(app, chosen)["turns"]
        if not turns:
            raise CtxproxyError(f"Session {label(chosen)} has no turns to export. Name another with --session.")
        with _written(file) as stream:
            if kind is Format.MARKDOWN:
                stream.write(as_markdown(app, chosen, masker).encode())
            else:
                write_session(app, chosen, masker, stream)
    if as_json:
        known = {"session": chosen.id, "file": str(file.absolute()), "format": kind.value, "turns": turns}
        output.print_json(known | {"secrets_masked": masker.count})
        return
    report = sys.stderr if to_stdout else sys.stdout
    where = "" if to_stdout else f", to {file}"
    output.say(f"Exported session {label(chosen)}, {wording.counted(turns, 'turn')}{where}", "title", stream=report)
    output.say(f"Masked {wording.counted(masker.count, 'secret')}. Others may remain: read it first.", stream=report)
    if kind is Format.SESSION:
        output.say("It holds every snapshotted file, and the turns that were rewound.", stream=report)


def import_command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What `ctxproxy export` wrote. - is stdin.")],
    name: Annotated[
        str | None, typer.Option(metavar="NAME", help="A name for the session. Default: the file's.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add an exported session here, to read and to fork.

    No file in this folder is touched, and a damaged export changes nothing.
    """
    from ctxproxy.actions.sharing.importing import import_session

    from_stdin = str(file) == "-"
    if from_stdin and (sys.stdin is None or sys.stdin.isatty()):
        raise typer.BadParameter("name a file, or pipe one in", param_hint="FILE")
    with opened() as app:
        done = import_session(app, sys.stdin.buffer if from_stdin else file, workspace_here(app), name)
        known = views.session_json(app, done.session)
    if as_json:
        extras = {"session": done.session.id, "frames": done.frames, "links_left_out": done.links_left_out}
        output.print_json(known | extras)
        return
    turns = wording.counted(known["turns"], "turn")
    output.say(f"Imported {turns} of {known['agent']}, as the session named {known['name']}", "title")
    if done.links_left_out:
        output.say(f"! Left out {wording.counted(done.links_left_out, 'link')} leading outside the folder.", "warning")
    output.say(
        f"  ctxproxy log --session {known['name']}\n"
        f"  ctxproxy fork --session {known['name']} last+\n"
        "A fork has the sender's files and conversation. Trust them as you would a branch of theirs."
    )


@contextmanager
def _written(file: Path) -> Iterator[BinaryIO]:
    """A file appears whole or not at all, and only its owner can read it."""
    if str(file) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif file.exists() and not file.is_file():
        with file.open("wb") as stream:
            yield stream
    else:
        file = file.resolve()
        draft = file.with_name(f".ctxproxy-export-{os.urandom(4).hex()}")
        try:
            descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        except OSError as error:
            raise CtxproxyError(f"Cannot write {file}: {error.strerror}. Name a file in a folder of yours.") from None
        try:
            with open(descriptor, "wb") as stream:
                yield stream
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
