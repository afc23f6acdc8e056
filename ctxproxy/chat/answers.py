"""The answers to chat commands that show no plan of an operation."""

from rich.cells import set_cell_size

from ctxproxy.config.values import NO_LIMIT
from ctxproxy.history.model import Session
from ctxproxy.operations.fork import ForkWish, fork_point, make_forks
from ctxproxy.reports import listings
from ctxproxy.reports.bloat import Bloat
from ctxproxy.reports.bloat_text import describe
from ctxproxy.state.app import App
from ctxproxy.text import wording

_MOST_TURNS = 30
_PROMPT_WIDTH = 36


def log(app: App, session: Session) -> str:
    lines = []
    for turn in listings.log_json(app, session)[:_MOST_TURNS]:
        files = f", {wording.counted(len(turn['files']), 'file')}" if turn["files"] else ""
        figures = f"{wording.counted(turn['steps'], 'step')}, {wording.tokens(turn['context_tokens'])} tokens{files}"
        prompt = wording.cut(wording.one_line(turn["prompt"], _PROMPT_WIDTH), _PROMPT_WIDTH)
        lines.append(f"{turn['ref']:>3}  {set_cell_size(prompt, _PROMPT_WIDTH)}  {figures}")
    return "\n".join(lines) or "There are no turns yet."


def bloat(app: App, session: Session) -> str:
    if app.settings.bloat_tokens == NO_LIMIT:
        return "Bloat is not looked for, since `bloat_tokens` is 0."
    found = Bloat(app, session)
    lines = []
    for finding in found.findings:
        lines.append(
            f"step {found.nodes[finding.first.step].ref}: {describe(finding)} {wording.tokens(finding.tokens)} tokens"
        )
        for remedy in found.remedies(finding):
            command = remedy["command"].replace("ctxproxy", "ctx")
            lines.append(
                f"  {command}: frees {wording.tokens(remedy['tokens_freed'])}, loses"
                f" {wording.counted(remedy['turns_lost'], 'turn')}"
            )
    return "\n".join(lines) or f"No output in the context is over {wording.tokens(app.settings.bloat_tokens)} tokens."


def fork_plan(app: App, session: Session, wish: ForkWish) -> str:
    point = fork_point(app, session, wish)
    return f"Make {wording.counted(wish.count, 'fork')} of the conversation and the files as they are {point.label}."


def fork(app: App, session: Session, wish: ForkWish) -> str:
    lines = []
    for made in make_forks(app, session, wish):
        lines += [
            f"{made.session.name}{' (a git worktree)' if made.is_worktree else ''}",
            f"  {made.command}",
            *made.remarks,
        ]
    return "\n".join([*lines, "", "Start each in a terminal of its own. This conversation goes on as it was."])
