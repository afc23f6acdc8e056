"""Drawing every branch of a session."""

from collections import defaultdict

from ctxproxy.actions import wording
from ctxproxy.cli import output
from ctxproxy.jsonio import Json


def draw(turns: list[Json]) -> None:
    """Oldest first. The current branch runs down the left, and others hang off it."""
    children: dict[str | None, list[Json]] = defaultdict(list)
    for turn in reversed(turns):
        children[turn["parent"]].append(turn)
    # A stack, since a long session is deeper than Python's recursion goes.
    waiting: list[tuple[Json, str, str]] = _branching(children[None], "")
    while waiting:
        turn, lead, indent = waiting.pop()
        print(_line(turn, lead))
        waiting += _branching(children[turn["frame"]], indent)
    output.say(
        "\n● current branch  ○ other branch  ◇ replay\n`ctxproxy rewind FRAME+` moves to the end of another branch.",
        "quiet",
    )


def _branching(turns: list[Json], indent: str) -> list[tuple[Json, str, str]]:
    if not turns:
        return []
    *others, trunk = sorted(turns, key=lambda turn: (turn["current"], turn["kind"] != "replay" and not turn["fork"]))
    return [(trunk, indent, indent), *((turn, f"{indent}├─", f"{indent}│ ") for turn in reversed(others))]


def _line(turn: Json, lead: str) -> str:
    symbol = "◇" if turn["kind"] == "replay" else "●" if turn["current"] else "○"
    tags = [f"fork {turn['fork']}"] if turn["fork"] else []
    tags += [f"mark {name}" for name in turn["marks"]]
    if not turn["current"] and turn["last_frame"] != turn["frame"]:
        tags.append(f"ends at {turn['last_frame']}")
    head, tail = f"{symbol} {turn['ref']:<3} {turn['frame']}  ", f"  ({', '.join(tags)})" if tags else ""
    prompt = wording.one_line(turn["prompt"], max(output.width() - len(lead + head + tail), 20))
    return (
        output.styled("quiet", lead)
        + output.styled("ref" if turn["current"] else "quiet", head)
        + prompt
        + output.styled("quiet", tail)
    )
