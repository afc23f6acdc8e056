"""What fills the context at every step of a session, worked out from recorded sizes. No request is read."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ctxproxy.actions.app import App
from ctxproxy.actions.bloat import Bloat
from ctxproxy.bloat.findings import findings
from ctxproxy.bloat.sizes import Output
from ctxproxy.history.model import Node, Session
from ctxproxy.store import Frame, Operation

LAYERS = ("system", "prompts", "model", "files", "tools", "other", "bloat")
_Key = tuple[str, str]


@dataclass(frozen=True)
class Stack:
    tokens: list[int]
    """One figure for each of `LAYERS`. They add up to the size that the provider reported."""
    bloat_from: str | None
    """The step that brought in the largest piece of bloat."""


@dataclass(frozen=True)
class _Carried:
    """What the context holds at one place in the tree."""

    sums: Counter[str]
    singled_out: tuple[Output, ...] = ()
    """Bloat, and whatever was ever evicted. These are not in `sums`."""
    system: int | None = None


def stacks_of(app: App, session: Session, nodes: Sequence[Node], frames: Mapping[str, Frame]) -> dict[str, Stack]:
    """`nodes` are oldest first, and hold every parent. A step whose size is not known has no stack."""
    weigher = _Weigher(app, session, nodes)
    after: dict[str | None, _Carried] = {}
    stacks = {}
    for node in nodes:
        carried = after.get(node.parent) or _Carried(Counter())
        if node.kind == "summary":
            carried = _Carried(Counter(), (), carried.system)
        outputs, frame = weigher.outputs[node.id], frames.get(node.id)
        carried = weigher.plus(carried, [each for each in outputs if not each.from_tool])
        if frame and frame.context_tokens is not None:
            stacks[node.id] = weigher.stack(node, carried, frame.context_tokens)
            if carried.system is None:
                carried = _Carried(carried.sums, carried.singled_out, stacks[node.id].tokens[0])
        results = [each for each in outputs if each.from_tool]
        after[node.id] = weigher.plus(carried, results, answer=(frame and frame.output_tokens) or 0)
    return stacks


class _Weigher:
    def __init__(self, app: App, session: Session, nodes: Sequence[Node]) -> None:
        outputs = app.store.outputs.of_steps([node.id for node in nodes])
        self.outputs: dict[str, list[Output]] = defaultdict(list)
        for output in outputs:
            self.outputs[output.step].append(output)
        self._bloat = {_key(each): each.step for each in outputs if each.tokens > app.settings.bloat_tokens}
        for finding in findings(Bloat(app, session).outputs, app.settings.bloat_tokens):
            self._bloat.update((_key(each), finding.first.step) for each in finding.outputs)
        sessions = {node.session for node in nodes if node.session}
        self._operations = {each: app.store.rules.operations(each)[::-1] for each in sessions}
        self._inherited = {
            each: app.store.rules.evicted(each) - _ever_evicted(self._operations[each]) for each in sessions
        }
        self._singled_out = set(self._bloat).union(
            *self._inherited.values(), *map(_ever_evicted, self._operations.values())
        )

    def plus(self, carried: _Carried, outputs: Sequence[Output], answer: int = 0) -> _Carried:
        sums = carried.sums.copy()
        sums["model"] += answer
        singled_out = carried.singled_out
        for output in outputs:
            if _key(output) in self._singled_out:
                singled_out += (output,)
            else:
                sums[_layer(output)] += output.tokens
        return _Carried(sums, singled_out, carried.system)

    def stack(self, node: Node, carried: _Carried, size: int) -> Stack:
        sums, evicted = carried.sums.copy(), self._evicted_at(node)
        present = [each for each in carried.singled_out if _key(each) not in evicted]
        for output in present:
            sums["bloat" if _key(output) in self._bloat else _layer(output)] += output.tokens
        sums["system"] = max(size - sums.total(), 0) if carried.system is None else carried.system
        # Agents drop thinking and blank old results without saying so.
        excess = max(sums.total() - size, 0)
        sums["model"] -= min(excess, sums["model"] // 2)
        scale = min(size / max(sums.total(), 1), 1)
        tokens = [int(sums[layer] * scale) for layer in LAYERS]
        tokens[LAYERS.index("other")] += size - sum(tokens)
        largest = max((each for each in present if _key(each) in self._bloat), key=lambda e: e.tokens, default=None)
        return Stack(tokens, self._bloat[_key(largest)] if largest else None)

    def _evicted_at(self, node: Node) -> Collection[_Key]:
        in_force: dict[str, Operation] = {}
        operations = [each for each in self._operations.get(node.session or "", ()) if each.after < node.seq]
        evictions = {each.id: each for each in operations if each.kind == "evict"}
        for operation in operations:
            if eviction := evictions.get(operation.details.get("of", operation.id)):
                in_force[eviction.id] = eviction
                if operation.kind == "undo":
                    del in_force[eviction.id]
        return _ever_evicted(in_force.values()) | self._inherited.get(node.session or "", set())


def _ever_evicted(operations: Collection[Operation]) -> set[_Key]:
    return {(step, key) for each in operations if each.kind == "evict" for step, key, _ in each.details["saved"]}


def _key(output: Output) -> _Key:
    return output.step, output.key


def _layer(output: Output) -> str:
    return "prompts" if not output.from_tool else "files" if output.subject else "tools"
