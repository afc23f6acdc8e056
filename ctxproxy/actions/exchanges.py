"""What was said in one frame: its prompt, the model's answer, and the results of its calls."""

from dataclasses import dataclass
from typing import Literal

from ctxproxy import jsonio
from ctxproxy.actions.app import App
from ctxproxy.agents import profile_named, tools
from ctxproxy.dialects import DIALECTS, Block
from ctxproxy.history.anchors import Reading
from ctxproxy.history.grafts import witness_of
from ctxproxy.history.matching import known_anchors
from ctxproxy.history.model import Node


@dataclass(frozen=True)
class Part:
    kind: Literal["prompt", "thinking", "answer", "call", "result"]
    title: str
    text: str


def parts_of(app: App, node: Node) -> list[Part]:
    frame = app.store.frames.get(node.id)
    parts = [Part("prompt", "Prompt", text) for text in _asked(app, node)]
    answer = app.store.frames.answer_blocks(frame)
    results = _results(app, node) if frame.tool_calls else []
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


def _asked(app: App, node: Node) -> list[str]:
    if node.kind in ("main", "replay") and node.text:
        return [node.text]
    if all(owner != node.id for _, owner in node.tail):
        return []
    return [block.text for block in _owned(app, node, node.id) if block.role == "user" and block.kind == "text"][-1:]


def _results(app: App, node: Node) -> list[Block]:
    store = app.store
    witness = witness_of(store.nodes, node) if node.kind == "main" else [*store.nodes.followers(node.id), node][0]
    return [] if witness.id == node.id else [block for block in _owned(app, witness, node.id) if block.kind == "result"]


def _owned(app: App, call: Node, owner: str) -> list[Block]:
    """The anchors in a call's request that belong to a node."""
    dialect = DIALECTS[app.store.frames.get(call.id).dialect]
    items = dialect.items(app.store.frames.whole_request(call.id)) or []
    reading = Reading(dialect.blocks(items), profile_named(call.agent))
    known = known_anchors(app.store.nodes, call.id)
    return [
        reading.blocks[anchor.index] for anchor, (_, each) in zip(reading.anchors, known, strict=False) if each == owner
    ]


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
