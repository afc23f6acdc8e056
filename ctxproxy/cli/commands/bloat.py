"""`ctxproxy bloat`."""

from ctxproxy.cli import output
from ctxproxy.cli.common import AsJson, SessionName, open_project
from ctxproxy.config.values import NO_LIMIT
from ctxproxy.reports.bloat import FindingInfo, Remedy
from ctxproxy.reports.bloat_text import share
from ctxproxy.reports.trimming import Saving, amount_of
from ctxproxy.text import wording


def bloat_command(session: SessionName = None, as_json: AsJson = False) -> None:
    """List what bloats the context, its cost, and how to remove it.

    Examples:
      ctxproxy bloat  # Largest first
      CTXPROXY_BLOAT_TOKENS=2000 ctxproxy bloat  # Smaller outputs too
    """
    with open_project() as project:
        chosen = project.session(session)
        found = project.described_bloat(session=chosen)
        saving = None if as_json else project.trim_forecast(session=chosen)
    rows = [row for _, row in found]
    if as_json:
        output.print_json(rows)
        return
    if not rows:
        limit = project.settings.bloat_tokens
        output.say(
            "Bloat is not looked for, since `bloat_tokens` is 0."
            if limit == NO_LIMIT
            else f"No bloat: nothing in the context is over {wording.tokens(limit)} tokens."
        )
        _print_forecast(saving)
        output.say("`ctxproxy context` shows what fills it.", "quiet")
        return
    for what, row in found:
        _print_finding(what, row)
    _print_forecast(saving)
    is_priced = any(row["usd_per_call"] is not None for row in rows)
    unpriced = f"No price is known for {chosen.model}. The `models` setting can give one."
    output.say("Money is at API prices." if is_priced else unpriced, "quiet")


def _print_forecast(saving: Saving | None) -> None:
    if saving and saving["share"] > 0:
        trims = wording.counted(saving["trims"], "trim")
        output.say(f"`ctxproxy run --trim` would have saved about {amount_of(saving)} so far, with {trims}.")


def _print_finding(what: str, row: FindingInfo) -> None:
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


def _terms(remedy: Remedy) -> str:
    if " rewind " in remedy["command"]:
        lost = wording.counted(remedy["turns_lost"], "turn") if remedy["turns_lost"] else "the rest of the turn"
        missed = remedy["tokens_missed"]
        return (
            f"loses {lost}, {f'{wording.tokens(missed)} tokens miss the cache once' if missed else 'keeps the cache'}"
        )
    if remedy["cost_usd"] is None and remedy["tokens_missed"]:
        return f"keeps every turn, {wording.tokens(remedy['tokens_missed'])} tokens miss the cache once"
    if not remedy["cost_usd"]:
        return "keeps every turn, costs nothing"
    calls = wording.counted(remedy["pays_after_calls"] or 0, "call")
    return f"keeps every turn, costs {wording.dollars(remedy['cost_usd'])} once, pays after {calls}"
