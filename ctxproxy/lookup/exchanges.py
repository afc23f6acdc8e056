"""What was said in one frame: its prompt, the model's answer, and the results of its calls."""

from dataclasses import dataclass
from typing import Literal

from ctxproxy import jsonio
from ctxproxy.agents import profile_named, tools
from ctxproxy.dialects import DIALECTS, Block
from ctxproxy.history.anchors import Reading
from ctxproxy.history.grafts import witness_of
from ctxproxy.history.model import Node
from ctxproxy.state.app import App

_SPARE_ITEMS = 1


@dataclass(frozen=True)
class Part:
    kind: Literal["prompt", "thinking", "answer", "call", "result"]
    title: str
    text: str


def parts_of(app: App, node: Node) -> list[Part]:
    frame = app.store.frames.get(node.id)
    parts = [Part("prompt", "Prompt", text) for text in _asked(app, node)]
    answer = app.store.frames.answer_blocks(frame)
    results = results_of(app, node) if frame.tool_calls else []
    for block in answer:
        if block.kind == "call":
            parts.append(Part("call", f"Call {block.name}", _arguments(block)))
            result = next((each for each in results if each.call_id == block.call_id or not block.call_id), None)
            if result:
                results.remove(result)
                parts.append(Part("result", "Result", result.text))
        elif block.kind == "thinking" and block.text.strip():
            parts.append(Part("thinking", "Thinking", block.text))
        elif block.text.strip():
            parts.append(Part("answer", "Answer", block.text))
    return parts


def results_of(app: App, node: Node) -> list[Block]:
    """As they first came back, since agents blank old results. Empty until then."""
    calls = [witness_of(app.store.nodes, node)] if node.kind == "main" else app.store.nodes.followers(node.id)
    found = (_owned(app, call, node.id) for call in calls if call.id != node.id)
    return next(filter(None, ([block for block in blocks if block.kind == "result"] for blocks in found)), [])


def _asked(app: App, node: Node) -> list[str]:
    if node.kind in ("main", "replay") and node.text:
        return [node.text]
    return [block.text for block in _owned(app, node, node.id) if block.role == "user" and block.kind == "text"][-1:]


def _owned(app: App, call: Node, owner: str) -> list[Block]:
    """A node's share of what is new in a call's request. Only as much of the end is read as holds all that is new."""
    frame = app.store.frames.get(call.id) if any(each == owner for _, each in call.tail) else None
    if frame is None or frame.sent_whole is None:
        return []
    keys = [key for key, _ in call.tail]
    dialect, most = DIALECTS[frame.dialect], len(keys) + _SPARE_ITEMS
    while True:
        items = dialect.items(app.store.contents.get(frame.sent_whole, most)) or []
        reading = Reading(dialect.blocks(items), profile_named(call.agent))
        anchors = reading.anchors[-len(keys) :]
        if len(items) != most or [anchor.key for anchor in anchors] == keys:
            pairs = zip(anchors, call.tail, strict=False)
            return [reading.blocks[anchor.index] for anchor, (_, each) in pairs if each == owner]
        most *= 8


def _arguments(call: Block) -> str:
    if isinstance(call.arguments, str):
        return call.arguments
    if commands := tools.commands(call):
        return "\n".join(commands)
    if not isinstance(call.arguments, dict):
        return jsonio.decode(jsonio.dumps(call.arguments))
    shown = {
        name: value if isinstance(value, str) else jsonio.decode(jsonio.dumps(value))
        for name, value in call.arguments.items()
    }
    return "\n".join(f"{name}: {value}" for name, value in shown.items())
