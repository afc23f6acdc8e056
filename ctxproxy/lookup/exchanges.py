"""What was said in one frame: its prompt, the model's answer, and the results of its calls."""

from dataclasses import dataclass
from typing import Literal

from ctxproxy import jsonio
from ctxproxy.agents import profile_named, tools
from ctxproxy.dialects import DIALECTS, Block
from ctxproxy.dialects.messages import results_by_call
from ctxproxy.history.anchors import Reading
from ctxproxy.history.grafts import witness_of
from ctxproxy.history.model import Node
from ctxproxy.history.splice import Owned, substitution_keys
from ctxproxy.store import Frame, Store

_SPARE_ITEMS = 1


@dataclass(frozen=True)
class Part:
    """A block as a person reads it."""

    kind: Literal["prompt", "thinking", "answer", "call", "result", "image"]
    title: str
    text: str

    @classmethod
    def of(cls, block: Block) -> "Part":
        match block.kind:
            case "call":
                return cls("call", f"Call {block.name}", _arguments(block))
            case "result":
                return cls("result", "Result", block.text)
            case "thinking":
                return cls("thinking", "Thinking", block.text)
            case "media":
                return cls("image", "Image", "")
        return cls("prompt", "Prompt", block.text) if block.role == "user" else cls("answer", "Answer", block.text)


def blocks_of(store: Store, node: Node) -> list[Block]:
    """The prompt and its images, then the answer, with each result straight after its call. No text is blank."""
    answer = answer_of(store, store.frames.get(node.id))
    calls = [block for block in answer if block.kind == "call"]
    results = results_by_call(calls, results_of(store, node)) if calls else {}
    return [*_prompt_of(store, node), *(each for block in answer for each in (block, results.get(block)) if each)]


def parts_of(store: Store, node: Node) -> list[Part]:
    """`blocks_of` without the images, for where only text can be shown."""
    return [Part.of(block) for block in blocks_of(store, node) if block.kind != "media"]


def answer_of(store: Store, frame: Frame) -> list[Block]:
    """The blocks of the model's answer that have something to show."""
    return [each for each in store.frames.answer_blocks(frame) if each.kind in ("call", "media") or each.text.strip()]


def results_of(store: Store, node: Node) -> list[Block]:
    """As they first came back, since agents blank old results. Empty until then."""
    calls = [witness_of(store.nodes, node)] if node.kind == "main" else store.nodes.followers(node.id)
    found = (_owned(store, call, node.id) for call in calls if call.id != node.id)
    return next(filter(None, ([block for block in blocks if block.kind == "result"] for blocks in found)), [])


def result_keys(store: Store, step: Node) -> list[str | None]:
    """For each of the step's calls, in order, the key that a stub for its result would have."""
    frame, results = store.frames.find(step.id), results_of(store, step)
    calls = [block for block in store.frames.answer_blocks(frame) if block.kind == "call"] if frame else []
    keys, paired = substitution_keys([Owned(block, step.id) for block in results]), results_by_call(calls, results)
    return [keys[paired[call]] if call in paired else None for call in calls]


def _prompt_of(store: Store, node: Node) -> list[Block]:
    own = [block for block in _owned(store, node, node.id) if block.role == "user"]
    images = [block for block in own if block.kind == "media"]
    if node.kind in ("main", "replay") and node.text:
        return [Block("user", "text", text=node.text), *images]
    return [block for block in own if block.kind == "text"][-1:] + images


def _owned(store: Store, call: Node, owner: str) -> list[Block]:
    """The anchors that `owner` added to a call's request, and the images in their messages.

    Only the end of the request is read, so that a late step costs no more than an early one.
    """
    frame = store.frames.get(call.id) if any(each == owner for _, each in call.tail) else None
    if frame is None or frame.sent_whole is None:
        return []
    keys = [key for key, _ in call.tail]
    dialect, most = DIALECTS[frame.dialect], len(keys) + _SPARE_ITEMS
    while True:
        items = dialect.items(store.contents.get(frame.sent_whole, most)) or []
        reading = Reading(dialect.blocks(items), profile_named(call.agent))
        anchors = reading.anchors[-len(keys) :]
        if len(items) != most or [anchor.key for anchor in anchors] == keys:
            break
        most *= 8
    pairs = zip(anchors, call.tail, strict=False)
    owned = {reading.blocks[anchor.index] for anchor, (_, each) in pairs if each == owner}
    messages = {id(block.item) for block in owned}
    return [each for each in reading.blocks if each in owned or (each.kind == "media" and id(each.item) in messages)]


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
