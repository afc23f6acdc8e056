"""The text of a frame, as a search reads it."""

import os
from dataclasses import dataclass

from ctxproxy.agents import tools
from ctxproxy.authorship.attribution import changes_of
from ctxproxy.history.model import Node
from ctxproxy.lookup.exchanges import results_of
from ctxproxy.state.app import App
from ctxproxy.workspace import MissingData, squash, without_ignored


@dataclass(frozen=True)
class Passage:
    kind: str
    text: str
    tool: str = ""


def said_in(app: App, node: Node) -> list[Passage]:
    """The prompt and the model's answer."""
    passages, frame = [Passage("prompt", node.text)] if node.text else [], app.store.frames.find(node.id)
    for block in app.store.frames.answer_blocks(frame) if frame else ():
        if block.kind == "call":
            passages.append(Passage("call", f"{block.name} {tools.argument_text(block)}", block.name))
        elif block.text.strip():
            passages.append(Passage("thinking" if block.kind == "thinking" else "answer", block.text))
    return passages


def returned_to(app: App, node: Node) -> list[Passage] | None:
    """The results of its calls. None until they have arrived."""
    frame = app.store.frames.find(node.id)
    if frame is None or not frame.tool_calls or node.kind == "replay":
        return []
    names = {call.id: call.name for call in frame.tool_calls if call.id}
    results = results_of(app.store, node)
    return [Passage("result", each.text, names.get(each.call_id, each.name)) for each in results] or None


def changed_by(app: App, node: Node) -> list[Passage]:
    """The names of the files that a step made, changed or deleted. Its calls need not name them."""
    try:
        changes = without_ignored(squash(changes_of(app, [node.id])))
    except MissingData:
        return []
    return [Passage("files", "\n".join(os.fsdecode(change.path) for change in changes))]
