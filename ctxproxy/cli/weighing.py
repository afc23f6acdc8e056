"""bloat and context."""



from ctxproxy.actions import wording
from ctxproxy.actions.bloat import Bloat, describe
from ctxproxy.cli import output
from ctxproxy.cli.common import AsJson, SessionName, opened, session_to_read
from ctxproxy.jsonio import Json


def bloat_command(session: SessionName = None, as_json: AsJson = False) -> None:
    """List what is bloating the context, what it costs, and the commands that remove it."""
    with opened() as app:
        bloat = Bloat(app, session_to_read(app, session))
        rows = [bloat.to_json(finding) for finding in bloat.findings]
    if as_json:
        output.print_json(rows)
        return
    if not rows:
        output.say(f"No bloat: nothing in the context is over {wording.tokens(app.settings.bloat_tokens)} tokens.")
    for finding, row in zip(bloat.findings, rows, strict=True):
        _print_finding(describe(finding).removesuffix(","), row)
    if any(row["carried_usd"] is not None for row in rows):
        output.say("Money is at API prices.", "quiet")


def _print_finding(what: str, row: Json) -> None:
    share = f", {max(row['window_share'], 0.01):.0%} of the window" if row["window_share"] is not None else ""
    output.say(f"step {row['ref']}  {what}", "title")
    output.say(f"  {'about ' if row['estimated'] else ''}{wording.tokens(row['tokens'])} tokens{share}")
    spent = f" ({wording.dollars(row['carried_usd'])})" if row["carried_usd"] is not None else ""
    further = (
        f"; {wording.dollars(row['usd_per_call'])} on each further call" if row["usd_per_call"] is not None else ""
    )
    output.say(f"  {wording.tokens(row['carried_tokens'])} tokens carried so far{spent}{further}")
    for remedy in row["remedies"]:
        lost = (
            f"loses {wording.counted(remedy['turns_lost'], 'turn')}"
            if " rewind " in remedy["command"]
            else "keeps every turn"
        )
        if " rewind " in remedy["command"]:
            lost, price = lost if remedy["turns_lost"] else "loses the steps from there on", "keeps the cache"
        elif remedy["cost_usd"] is None:
            price = "misses the cache once"
        else:
            price = (
                f"costs {wording.dollars(remedy['cost_usd'])} once and pays after"
                f" {wording.counted(remedy['pays_after_calls'] or 0, 'call')}"
            )
        print(f"  {output.styled('ref', remedy['command'])}")
        output.say(f"      frees {wording.tokens(remedy['tokens_freed'])} tokens, {lost}, {price}")
    print()
