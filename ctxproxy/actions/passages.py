"""The text of every frame of a session, without reading the whole history once for each."""

from collections import defaultdict
from hashlib import blake2b

from ctxproxy import jsonio
from ctxproxy.actions.app import App
from ctxproxy.agents import profile_named, tools
from ctxproxy.dialects import DIALECTS, Block
from ctxproxy.history.anchors import Reading
from ctxproxy.history.matching import known_anchors
from ctxproxy.history.model import Node
from ctxproxy.store.search_index import Passage


def said_in(app: App, node: Node) -> list[Passage]:
    """The prompt and the model's answer."""
    passages = [Passage("prompt", node.text)] if node.text else []
    if frame := app.store.frames.find(node.id):
        dialect = DIALECTS[frame.dialect]
        for block in dialect.blocks(dialect.answer_items(app.store.frames.body(frame.response))):
            if block.kind == "call":
                passages.append(Passage("call", f"{block.name} {tools.argument_text(block)}", block.name))
            elif block.text.strip():
                passages.append(Passage("thinking" if block.kind == "thinking" else "answer", block.text))
    return passages


class ResultFinder:
    """Ask it for the newest frames first: one late request then gives the results of all the frames before it."""

    def __init__(self, app: App) -> None:
        self._store = app.store
        self._seen: dict[str, list[Block]] = {}

    def results_of(self, node: Node) -> list[Passage] | None:
        """None until they have arrived."""
        frame = self._store.frames.find(node.id)
        if frame is None or not frame.tool_calls or node.kind == "replay":
            return []
        if not self._has_all(node):
            followers = self._store.nodes.followers(node.id)
            holders = [call for call in followers if any(owner == node.id for _, owner in call.tail)]
            if not holders:
                return None
            self._read(next((call for call in holders if call.kind == node.kind), holders[0]))
        names = {call.id: call.name for call in frame.tool_calls}
        results = self._seen.pop(node.id, [])
        return [Passage("result", each.text, names.get(each.call_id, each.name)) for each in results] or None

    def _has_all(self, node: Node) -> bool:
        """Agents blank old results, so a late copy counts only if it is what was first recorded."""
        seen = {blake2b(jsonio.encode(each.text), digest_size=8).hexdigest() for each in self._seen.get(node.id, ())}
        recorded = {each.digest for each in self._store.outputs.of_steps([node.id]) if each.kind == "result"}
        return bool(seen) and recorded - {""} <= seen

    def _read(self, call: Node) -> None:
        dialect = DIALECTS[self._store.frames.get(call.id).dialect]
        items = dialect.items(self._store.frames.whole_request(call.id)) or []
        reading = Reading(dialect.blocks(items), profile_named(call.agent))
        found = defaultdict(list)
        for anchor, (_, owner) in zip(reading.anchors, known_anchors(self._store.nodes, call.id), strict=False):
            if anchor.kind == "result":
                found[owner].append(reading.blocks[anchor.index])
        self._seen.update(found)
