"""`ctxproxy context`."""

from typing import Annotated

import typer

from ctxproxy.cli import completing, output
from ctxproxy.cli.common import REF_HELP, AsJson, SessionName, open_project
from ctxproxy.context.breakdown import Total
from ctxproxy.reports.bloat_text import share
from ctxproxy.reports.context import ContextInfo, ContextPart, ToolResults, UnusedTools
from ctxproxy.reports.trimming import Saving, amount_of
from ctxproxy.text import wording

_MOST_RESULTS = 10

_BAR = 30


def context_command(
    ref: Annotated[
        str | None, typer.Argument(metavar="REF", help=f"{REF_HELP} Default: now.", autocompletion=completing.refs)
    ] = None,
    session: SessionName = None,
    as_json: AsJson = False,
) -> None:
    """Show what fills the context window, unused tools included.

    Examples:
      ctxproxy context      # What the next prompt would join
      ctxproxy context 3.2  # What that call was sent
    """
    with open_project() as project:
        context = project.context(ref, session=session)
    if as_json:
        output.print_json(context)
        return
    when = f"At step {context['ref']}" if context["ref"] else f"In frame {context['frame']}" if ref else "Now"
    limit = (
        f", {share(context['window_share'] or 0)} of {wording.tokens(context['window'])}" if context["window"] else ""
    )
    output.say(f"{when}: {_size(context)} tokens{limit} ({context['model']})\n", "title")
    _print_parts(context["parts"])
    _print_results(context["results"])
    _print_unused(context["unused_tools"])
    if saving := context.get("trimming"):
        _print_saving(saving)
    output.say("\n~ marks an estimate. The other sizes come from the provider's usage figures.", "quiet")


def _print_parts(parts: list[ContextPart]) -> None:
    total = sum(part["tokens"] for part in parts) or 1
    rows = [
        (part["label"], _size(part), share(part["tokens"] / total), "█" * round(_BAR * part["tokens"] / total))
        for part in parts
    ]
    output.table(("PART", "TOKENS", "SHARE", ""), rows, right=(1, 2))


def _print_results(results: list[ToolResults]) -> None:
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


def _print_unused(groups: list[UnusedTools]) -> None:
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


def _print_saving(saving: Saving) -> None:
    kept_out = f"Trimming has kept {wording.tokens(saving['carried_tokens'])} tokens out of the calls so far."
    if saving["share"] >= 0:
        output.say(f"\n{kept_out} That saved {amount_of(saving)}, net of the cache's rewrites.")
    else:
        output.say(f"\n{kept_out} It has not saved anything yet: the cache's rewrites cost {amount_of(saving)} more.")


def _size(row: ContextInfo | Total) -> str:
    return f"{'~' if row['estimated'] else ''}{wording.tokens(row['tokens'])}"
