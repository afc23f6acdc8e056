"""A finding in words. They may leave the machine in an alert, so they name a thing and never quote it."""

import re
from collections.abc import Sequence

from ctxproxy.context.findings import Finding
from ctxproxy.context.sizes import Output
from ctxproxy.history.model import Node
from ctxproxy.text import wording

_LONGEST_TARGET = 60
# What a command or a URL may hold besides names: a here-document or a script, quoted text, credentials.
_CONTENT = (
    (r"(?s)(<<|\n).*", " …"),
    (r"""'[^']*'?|"(?:\\.|[^"\\])*"?""", lambda found: "'…'" if " " in found[0] else found[0]),
    (r"://[^/\s]*@", "://"),
    (r"""(://[^\s?]*\?)[^\s'"]+""", r"\1…"),
    (r"(?i)((?:key|token|secret|password)\w*=|--[\w-]*(?:key|token|secret|password|user) |curl .*-u )\S+", r"\1…"),
)


def describe(finding: Finding) -> str:
    """The subject of a sentence, so a count ends with a comma."""
    first, count = finding.first, len(finding.outputs)
    if first.kind == "image" and not (first.from_tool and count == 1):
        images = "an image or document" if count == 1 else f"{count} images"
        return f"{images} from {first.tool}" if first.from_tool else images
    what = f"{first.tool} {short_target(first)}".strip() if first.from_tool else first.target
    if count == 1:
        return what
    return f"{what}, {count} times," if finding.repeats == count - 1 else f"{what} in {count} pieces"


def short_target(output: Output, width: int = _LONGEST_TARGET) -> str:
    if output.subject:
        path = output.subject
        return wording.one_line(path if len(path) <= width else f"…{path[1 - width :]}", width)
    target = output.target.strip()
    for pattern, replacement in _CONTENT:
        target = re.sub(pattern, replacement, target)
    return wording.one_line(target, width)


def price_of_edit(missed: int | None, cost: float | None, pays_after: int | None) -> str:
    if missed == 0:
        return "Nothing that it changes is in the cache, so it costs nothing."
    text = f"The next call misses the cache for {f'{wording.tokens(missed)} tokens' if missed else 'what follows'}"
    if cost is None:
        return f"{text}."
    if not cost:
        return "These calls use no cache, so it costs nothing."
    pays = f", which pays after {wording.counted(pays_after, 'call')}" if pays_after else ""
    return f"{text}: {wording.dollars(cost)} once at API prices{pays}."


def share(fraction: float) -> str:
    return f"{fraction:.0%}" if fraction >= 0.005 else "<1%"


def alert_message(finding: Finding, step: Node, window: int | None, price: str | None, commands: Sequence[str]) -> str:
    size = f"{'' if finding.measured else 'about '}{wording.tokens(finding.tokens)} tokens"
    figures = [f"{share(finding.tokens / window)} of the window"] if window else []
    figures += [price] if price else []
    best, other = commands
    if " evict " in best:
        offer = f"Remove it and keep the later work: {best} (or {other})"
    else:
        offer = f"Take it back: {best} (or keep later work: {other})"
    aside = f" ({', '.join(figures)})" if figures else ""
    return f"step {step.ref}: {describe(finding)} added {size}{aside}. {offer}"
