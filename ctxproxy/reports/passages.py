"""The text of a frame, as the search index takes it."""

from ctxproxy.agents import tools
from ctxproxy.history.model import Node
from ctxproxy.lookup.exchanges import results_of
from ctxproxy.state.app import App
from ctxproxy.store import Frame
from ctxproxy.store.search_index import Passage


def said_in(app: App, node: Node, frame: Frame | None) -> list[Passage]:
    """The prompt and the model's answer."""
    passages = [Passage("prompt", node.text)] if node.text else []
    for block in app.store.frames.answer_blocks(frame) if frame else ():
        if block.kind == "call":
            passages.append(Passage("call", f"{block.name} {tools.argument_text(block)}", block.name))
        elif block.text.strip():
            passages.append(Passage("thinking" if block.kind == "thinking" else "answer", block.text))
    return passages


def returned_to(app: App, node: Node, frame: Frame | None) -> list[Passage] | None:
    """The results of its calls. None until they have arrived."""
    if frame is None or not frame.tool_calls or node.kind == "replay":
        return []
    names = {call.id: call.name for call in frame.tool_calls if call.id}
    return [
        Passage("result", each.text, names.get(each.call_id, each.name)) for each in results_of(app.store, node)
    ] or None
