"""A session's current branch as Markdown, for a pull request or a bug report."""

from collections.abc import Iterator
from dataclasses import replace

from ctxproxy.actions import views, wording
from ctxproxy.actions.app import App
from ctxproxy.actions.attribution import changes_of
from ctxproxy.actions.exchanges import Part, parts_of
from ctxproxy.actions.sessions import label
from ctxproxy.actions.sharing import markup
from ctxproxy.actions.sharing.gathering import settle_files
from ctxproxy.actions.sharing.masking import Masker
from ctxproxy.history.model import Session
from ctxproxy.history.refs import Turn, turns_of
from ctxproxy.workspace import Change, MissingData, squash, unified_diff

_LINES_SHOWN = {"call": 40, "result": 40, "diff": 400}
_LONGEST_LINE = 1000


def as_markdown(app: App, session: Session, masker: Masker) -> str:
    settle_files(app, session)
    turns = turns_of(app.store.nodes.path(session.head))
    contents = [_parts(app, turn, masker) for turn in turns]
    masker.learn([part.text for parts, _ in contents for part in parts])
    facts = [session.agent, session.model, wording.counted(len(turns), "turn")]
    blocks = [f"# Session {label(session)}", " · ".join(filter(None, facts))]
    for turn, (parts, patch) in zip(turns, contents, strict=True):
        blocks += [f"## Turn {turn.number}", f"*{_figures(app, turn)}*"]
        # Masked before anything is shortened, so that no secret is cut past recognition.
        blocks += _rendered([Part(part.kind, masker.cut_text(part.title), masker.text(part.text)) for part in parts])
        if patch:
            blocks.append(markup.folded("Changes to the files", _fenced(masker.text(patch), "diff")))
    return wording.harmless("\n\n".join(blocks).replace("\r\n", "\n")) + "\n"


def _parts(app: App, turn: Turn, masker: Masker) -> tuple[list[Part], str]:
    parts = [Part("prompt", "Prompt", turn.prompt)] if turn.first.kind == "unseen" else []
    for step in turn.steps:
        if frame := app.store.frames.find(step.id):
            titles = (f"{call['name']} {call['target']}" for call in views.calls_json(step, frame))
            parts += [
                replace(part, title=next(titles, part.title)) if part.kind == "call" else part
                for part in parts_of(app, step)
            ]
            parts += [Part("answer", "Failed", frame.error)] if frame.error else []
    try:
        changes = squash(changes_of(app, [step.id for step in turn.steps]))
        # From whole files, since a hunk may start in the middle of a key.
        for digest in _digests(changes):
            masker.learn(app.files.read(digest))
        return parts, unified_diff(app.files, changes)
    except MissingData:
        return parts, ""


def _digests(changes: list[Change]) -> set[str]:
    return {side.digest for each in changes for side in (each.before, each.after) if side and side.digest}


def _figures(app: App, turn: Turn) -> str:
    known = views.turn_json(app, turn, None)
    if not known["recorded"]:
        return "Before ctxproxy saw this conversation"
    cost = "" if known["cost_usd"] is None else f", {wording.dollars(known['cost_usd'])} at API prices"
    return (
        f"{wording.counted(known['steps'], 'step')}, {wording.tokens(known['context_tokens'])} tokens of context{cost}"
    )


def _rendered(parts: list[Part]) -> Iterator[str]:
    for part, following in zip(parts, [*parts[1:], None], strict=False):
        if part.kind == "call":
            result = [_fenced(following.text, "result")] if following and following.kind == "result" else []
            title = wording.one_line(part.title, 90)
            yield markup.folded(title, "\n\n".join([_fenced(part.text, "call"), *result]))
        elif part.kind in ("prompt", "answer"):
            yield f"**{part.title}**\n\n{markup.quoted(part.text)}"


def _fenced(text: str, kind: str) -> str:
    lines = text.rstrip("\n").split("\n")
    shown = [line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "…" for line in lines[: _LINES_SHOWN[kind]]]
    if len(shown) < len(lines):
        shown.append(f"… {len(lines) - len(shown)} more lines")
    return markup.fenced(shown, "diff" if kind == "diff" else "text")
