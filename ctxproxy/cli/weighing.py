"""bloat and context."""

from typing import Annotated

import typer

from ctxproxy.cli import completing, output
from ctxproxy.cli.common import REF_HELP, AsJson, SessionName, opened, session_to_read
from ctxproxy.config.values import NO_LIMIT
from ctxproxy.jsonio import Json
from ctxproxy.reports.bloat import Bloat
from ctxproxy.reports.bloat_text import describe, share
from ctxproxy.reports.context import context_json
from ctxproxy.text import wording

_MOST_RESULTS = 10
_BAR = 30


def bloat_command(session: SessionName = None, as_json: AsJson = False) -> None:
    """List what bloats the context, its cost, and how to remove it."""
    with opened() as app:
        bloat = Bloat(app, session_to_read(app, session))
        rows = [bloat.to_json(finding) for finding in bloat.findings]
    if as_json:
        output.print_json(rows)
        return
    if not rows:
        limit = app.settings.bloat_tokens
        output.say(
            "Bloat is not looked for, since `bloat_tokens` is 0."
            if limit == NO_LIMIT
            else f"No bloat: nothing in the context is over {wording.tokens(limit)} tokens."
        )
        output.say("`ctxproxy context` shows what fills it.", "quiet")
        return
    for finding, row in zip(bloat.findings, rows, strict=True):
        _print_finding(describe(finding).removesuffix(","), row)
    unpriced = f"No price is known for {bloat.session.model}. The `models` setting can give one."
    output.say("Money is at API prices." if bloat.rates else unpriced, "quiet")


def context_command(
    ref: Annotated[
        str | None, typer.Argument(metavar="REF", help=f"{REF_HELP} Default: now.", autocompletion=completing.refs)
    ] = None,
    session: SessionName = None,
    as_json: AsJson = False,
) -> None:
    """Show what fills the context window, unused tools included."""
    with opened() as app:
        context = context_json(app, session_to_read(app, session, ref), ref)
    if as_json:
        output.print_json(context)
        return
    when = f"At step {context['ref']}" if context["ref"] else f"In frame {context['frame']}" if ref else "Now"
    limit = f", {share(context['window_share'])} of {wording.tokens(context['window'])}" if context["window"] else ""
    output.say(f"{when}: {_size(context)} tokens{limit} ({context['model']})\n", "title")
    _print_parts(context["parts"])
    _print_results(context["results"])
    _print_unused(context["unused_tools"])
    output.say("\n~ marks an estimate. The other sizes come from the provider's usage figures.", "quiet")


def _print_finding(what: str, row: Json) -> None:
    part = f", {share(row['window_share'])} of the window" if row["window_share"] is not None else ""
    output.say(f"step {row['ref']}  {what}", "title")
    output.say(f"  {'about ' if row['estimated'] else ''}{wording.tokens(row['tokens'])} tokens{part}")
    spent = f" ({wording.dollars(row['carried_usd'])})" if row["carried_usd"] is not None else ""
    further = "" if row["usd_per_call"] is None else f"; {wording.dollars(row['usd_per_call'])} on each further call"
    output.say(f"  {wording.tokens(row['carried_tokens'])} tokens carried so far{spent}{further}")
    for remedy in row["remedies"]:
        output.say(f"  {remedy['command']}", "ref")
        output.say(f"    frees {wording.tokens(remedy['tokens_freed'])} tokens, {_terms(remedy)}")
    output.say()


def _terms(remedy: Json) -> str:
    if " rewind " in remedy["command"]:
        lost = wording.counted(remedy["turns_lost"], "turn") if remedy["turns_lost"] else "the rest of the turn"
        return f"loses {lost}, keeps the cache"
    if remedy["cost_usd"] is None and remedy["tokens_missed"]:
        return f"keeps every turn, {wording.tokens(remedy['tokens_missed'])} tokens miss the cache once"
    if not remedy["cost_usd"]:
        return "keeps every turn, costs nothing"
    calls = wording.counted(remedy["pays_after_calls"] or 0, "call")
    return f"keeps every turn, costs {wording.dollars(remedy['cost_usd'])} once, pays after {calls}"


def _print_parts(parts: list[Json]) -> None:
    total = sum(part["tokens"] for part in parts) or 1
    rows = [
        (part["label"], _size(part), share(part["tokens"] / total), "█" * round(_BAR * part["tokens"] / total))
        for part in parts
    ]
    output.table(("PART", "TOKENS", "SHARE", ""), rows, right=(1, 2))


def _print_results(results: list[Json]) -> None:
    if not results:
        return
    output.say()
    rows = [
        (wording.one_line(each["tool"], 28), _size(each), str(each["count"]), each["target"])
        for each in results[:_MOST_RESULTS]
    ]
    output.table(("RESULTS OF", "TOKENS", "CALLS", "TARGET"), rows, right=(1, 2), flexible=3)
    if rest := results[_MOST_RESULTS:]:
        tokens = wording.tokens(sum(each["tokens"] for each in rest))
        output.say(f"and {len(rest)} smaller, with {tokens} tokens together", "quiet")


def _print_unused(groups: list[Json]) -> None:
    if not groups:
        return
    output.say()
    rows = [
        (
            f"MCP server {wording.one_line(group['server'], 24)}" if group["server"] else "the agent's own",
            _size(group),
            f"{group['count']} of {group['defined']}",
            ", ".join(name.rpartition("__")[2] for name in group["tools"]),
        )
        for group in groups
    ]
    output.table(("TOOLS NEVER USED", "TOKENS", "TOOLS", "LARGEST FIRST"), rows, right=(1, 2), flexible=3)


def _size(row: Json) -> str:
    return f"{'~' if row['estimated'] else ''}{wording.tokens(row['tokens'])}"
