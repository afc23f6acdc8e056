"""`ctxproxy search`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ctxproxy.cli import completing, output
from ctxproxy.cli.common import AsJson, not_in_chat, open_project
from ctxproxy.text import wording

if TYPE_CHECKING:
    from ctxproxy.reports.search import Hit

_LEAD_IN = 24

_PLACES = {"subagent": "subagent", "replay": "replay"}


def search_command(
    words: Annotated[list[str], typer.Argument(metavar="TEXT...", help='Words, starts of words, or a "phrase".')],
    everywhere: Annotated[bool, typer.Option("--all", help="In every workspace.", callback=not_in_chat)] = False,
    session: Annotated[
        str | None,
        typer.Option("--session", metavar="ID", help="Only in this session.", autocompletion=completing.sessions),
    ] = None,
    limit: Annotated[int, typer.Option("-n", min=1, max=100_000, metavar="N", help="The most matches to list.")] = 50,
    as_json: AsJson = False,
) -> None:
    """Find text in this workspace's sessions, newest first.

    It looks in prompts, answers, calls and results.

    Examples:
      ctxproxy search ECONNREFUSED  # In this workspace
      # A phrase and a word, everywhere:
      ctxproxy search --all '"rate limit"' retry
    """
    with open_project() as project:
        hits = project.search(" ".join(words), all=everywhere, n=limit + 1, session=session)
    if as_json:
        output.print_json(hits[:limit])
        return
    for hit in hits[:limit]:
        _print_hit(hit)
    if not hits:
        output.say(f"Nothing matches. Try fewer words{'' if everywhere else ', or --all for every workspace'}.")
    else:
        more = f"These are the newest {limit}; -n lists more. " if len(hits) > limit else ""
        output.say(f"\n{more}`ctxproxy show {hits[0]['frame']}` opens the first.", "quiet")


def _print_hit(hit: "Hit") -> None:
    place = f"step {hit['ref']}" if hit["ref"] else _PLACES.get(hit["frame_kind"], "dropped step")
    what = wording.one_line(f"{hit['tool'] or ''} {hit['kind']}")
    origin = f"  {place}  {what}  session {hit['session_name'] or hit['session']}  {output.ago(hit['time'])}"
    output.write(output.styled("ref", hit["frame"]) + output.styled("quiet", origin))
    snippet, highlights = hit["snippet"], hit["highlights"]
    room = output.width() - 4
    at = max(min(highlights[0][0] - _LEAD_IN, len(snippet) - room), 0) if highlights else 0
    if at:
        at = snippet.find(" ", at - 1, highlights[0][0]) + 1 or at
    line, end = "  …" if at else "  ", at + room
    for start, stop in highlights:
        if at <= start < end:
            line += output.styled("plain", snippet[at:start]) + output.styled("title", snippet[start : min(stop, end)])
            at = stop
    output.write(line + output.styled("plain", snippet[at:end]) + "…" * (end < len(snippet)))
