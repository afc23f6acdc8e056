"""Drawing every branch of a session."""

from collections import defaultdict

from rich.cells import cell_len

from ctxproxy.cli import output
from ctxproxy.reports.branches import BranchTurn, UnstartedFork
from ctxproxy.text import wording

_MEANINGS = {"●": "current branch", "○": "other branch", "◇": "replay", "◌": "fork, not started"}


def draw(turns: list[BranchTurn], unstarted: list[UnstartedFork]) -> None:
    """Oldest first. The current branch runs down the left, and others hang off it."""
    if not turns:
        output.say("This session has no turns.")
        return
    children: dict[str | None, list[BranchTurn]] = defaultdict(list)
    for turn in reversed(turns):
        children[turn["parent"]].append(turn)
    room = max(len(turn["ref"]) for turn in turns)

    def hang_from(frame: str | None, indent: str) -> list[tuple[BranchTurn, str, str]]:
        forks = [fork for fork in unstarted if fork.turn == frame]
        for fork in forks:
            corner = "└─" if fork is forks[-1] and not children[frame] else "├─"
            where = f"  (after step {fork.after})" if fork.after else ""
            output.write(
                output.styled("quiet", f"{indent}{corner}◌ ")
                + output.styled("plain", fork.name)
                + output.styled("quiet", where)
            )
        return _branching(children[frame], indent)

    # A stack, since a long session is deeper than Python's recursion goes.
    waiting = hang_from(None, "")
    while waiting:
        turn, lead, indent = waiting.pop()
        output.write(_line(turn, lead, room))
        waiting += hang_from(turn["frame"], indent)
    drawn = {*map(_symbol, turns), *("◌" for _ in unstarted)}
    output.say(
        "\n" + "  ".join(f"{symbol} {meaning}" for symbol, meaning in _MEANINGS.items() if symbol in drawn), "quiet"
    )
    if "○" in drawn:
        output.say("`ctxproxy rewind FRAME+` moves to the end of another branch.", "quiet")


def _branching(turns: list[BranchTurn], indent: str) -> list[tuple[BranchTurn, str, str]]:
    """Each turn with what leads its line and what indents those after it, last first."""
    if not turns:
        return []
    *others, last = sorted(turns, key=lambda turn: (turn["current"], not _is_aside(turn)))
    end = (last, f"{indent}└─", f"{indent}  ") if _is_aside(last) else (last, indent, indent)
    return [end, *((turn, f"{indent}├─", f"{indent}│ ") for turn in reversed(others))]


def _is_aside(turn: BranchTurn) -> bool:
    return not turn["current"] and (turn["kind"] == "replay" or turn["fork"] is not None)


def _symbol(turn: BranchTurn) -> str:
    return "◇" if turn["kind"] == "replay" else "●" if turn["current"] else "○"


def _line(turn: BranchTurn, lead: str, ref_room: int) -> str:
    tags = [f"fork {turn['fork']}"] if turn["fork"] else []
    tags += [f"mark {name}" for name in turn["marks"]]
    if not turn["current"] and turn["last_frame"] != turn["frame"]:
        tags.append(f"ends at {turn['last_frame']}")
    head, tail = f"{_symbol(turn)} {turn['ref']:<{ref_room}}  {turn['frame']}", f"  ({', '.join(tags)})" if tags else ""
    room = max(output.width() - cell_len(lead + head + tail) - 2, 20)
    prompt = wording.cut(wording.one_line(turn["prompt"], room), room)
    return (
        output.styled("quiet", lead)
        + output.styled("ref" if turn["current"] else "quiet", head)
        + (f"  {prompt}" if prompt else "")
        + output.styled("quiet", tail)
    )
