"""What fills the context at every step of a session, worked out from recorded sizes. No request is read."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from operator import add
from typing import NamedTuple

from ctxproxy.context.findings import Finding, findings
from ctxproxy.context.sizes import Output
from ctxproxy.history.model import Node, Session
from ctxproxy.history.pops import pops_on
from ctxproxy.store import Frame, Store

LAYERS = ("system", "prompts", "model", "files", "tools", "other", "bloat")
_SYSTEM, _PROMPTS, _MODEL, _FILES, _TOOLS, _OTHER, _BLOAT = range(len(LAYERS))
_Key = tuple[str, str]


@dataclass(frozen=True)
class Stack:
    tokens: list[int]
    """One figure for each of `LAYERS`. They add up to the size that the provider reported."""
    bloat_from: str | None
    """The step that brought in the largest piece of bloat."""


class _Carried(NamedTuple):
    """What the context holds at one place in the tree."""

    sums: Sequence[int] = (0,) * len(LAYERS)
    singled_out: tuple[Output, ...] = ()
    """Bloat, and whatever was ever evicted. These are not in `sums`."""
    system: int | None = None


def stacks_of(
    store: Store, threshold: int, session: Session, nodes: Sequence[Node], frames: Mapping[str, Frame]
) -> dict[str, Stack]:
    """`nodes` are oldest first, and hold every parent. A step whose size is not known has no stack.

    An output of more than `threshold` tokens is bloat.
    """
    weigher = _Weigher(store, threshold, session, nodes)
    after: dict[str | None, _Carried] = {}
    stacks = {}
    pops = {pop.last.id: pop for pop in pops_on(store.nodes.path(session.head), store.rules.substitutions(session.id))}
    for node in nodes:
        carried = after.get(node.parent) or _Carried()
        if node.kind == "summary":
            carried = _Carried(system=carried.system)
        frame = frames.get(node.id)
        if prompts := weigher.outputs.get((node.id, False)):
            carried = weigher.plus(carried, prompts)
        if frame and frame.context_tokens is not None:
            stacks[node.id] = weigher.stack(node, carried, frame.context_tokens)
            if carried.system is None:
                carried = carried._replace(system=stacks[node.id].tokens[_SYSTEM])
        if (pop := pops.get(node.id)) and pop.mark.id in after:
            steps = dict.fromkeys(step.id for step in (*pop.steps, node))
            typed = [output for step in steps for output in weigher.outputs.get((step, False), ())]
            carried = after[node.id] = weigher.plus(after[pop.mark.id], typed)
            if node in pop.steps:
                continue
        results = weigher.outputs.get((node.id, True), ())
        after[node.id] = weigher.plus(carried, results, answer=(frame and frame.answer_tokens) or 0)
    return stacks


class _Weigher:
    def __init__(self, store: Store, threshold: int, session: Session, nodes: Sequence[Node]) -> None:
        outputs = store.outputs.of_steps([node.id for node in nodes])
        self.outputs: dict[tuple[str, bool], list[Output]] = defaultdict(list)
        """By step, and by whether a tool gave them."""
        for output in outputs:
            self.outputs[output.step, output.from_tool].append(output)
        self._bloat = {_key(each): each.step for each in outputs if each.tokens > threshold}
        for finding in _findings_so_far(store, threshold, session, outputs):
            self._bloat.update((_key(each), finding.first.step) for each in finding.outputs)
        sessions = {node.session for node in nodes if node.session}
        self._operations = {each: store.rules.operations(each)[::-1] for each in sessions}
        self._rules = store.rules
        stubs = [operation.view_before.stubs for log in self._operations.values() for operation in log]
        stubs += map(self._rules.stubs_at, sessions)
        stubbed = {(stub.owner, stub.key) for each in stubs for stub in each}
        self._singled_out = set(self._bloat).union(_key(each) for each in outputs if each.is_gone(stubbed))
        self._moments = {each: [operation.after for operation in self._operations[each]] for each in sessions}
        self._weighed: tuple[object, tuple[Output, ...], Stack] | None = None

    def plus(self, carried: _Carried, outputs: Sequence[Output], answer: int = 0) -> _Carried:
        sums = list(carried.sums)
        sums[_MODEL] += answer
        singled_out = carried.singled_out
        for output in outputs:
            if _key(output) in self._singled_out:
                singled_out += (output,)
            else:
                sums[_layer(output)] += output.tokens
        return _Carried(sums, singled_out, carried.system)

    def stack(self, node: Node, carried: _Carried, size: int) -> Stack:
        apart = self._stack_apart(node, carried.singled_out)
        sums = list(map(add, carried.sums, apart.tokens))
        sums[_SYSTEM] = max(size - sum(sums), 0) if carried.system is None else carried.system
        if (excess := sum(sums) - size) > 0:
            # Agents drop thinking and blank old results without saying so.
            sums[_MODEL] -= min(excess, sums[_MODEL] // 2)
            scale = min(size / max(sum(sums), 1), 1)
            sums = [int(tokens * scale) for tokens in sums]
        sums[_OTHER] += size - sum(sums)
        return Stack(sums, apart.bloat_from)

    def _stack_apart(self, node: Node, outputs: tuple[Output, ...]) -> Stack:
        """Of what is singled out. It is the same from step to step until that grows, or an operation comes between."""
        era = node.session, bisect_left(self._moments.get(node.session or "", ()), node.seq)
        if not self._weighed or self._weighed[0] != era or self._weighed[1] is not outputs:
            sums, evicted = [0] * len(LAYERS), self._evicted_at(node)
            present = [each for each in outputs if not each.is_gone(evicted)]
            for output in present:
                sums[_BLOAT if _key(output) in self._bloat else _layer(output)] += output.tokens
            largest = max((each for each in present if _key(each) in self._bloat), key=lambda e: e.tokens, default=None)
            self._weighed = era, outputs, Stack(sums, self._bloat[_key(largest)] if largest else None)
        return self._weighed[2]

    def _evicted_at(self, node: Node) -> Collection[_Key]:
        return {(stub.owner, stub.key) for stub in self._rules.stubs_at(node.session or "", node.seq)}


def _findings_so_far(store: Store, threshold: int, session: Session, outputs: Sequence[Output]) -> list[Finding]:
    """On the current branch. What a summary or an eviction has since removed was bloat all the same."""
    stretch, stretches = 0, {}
    for node in store.nodes.path(session.head):
        stretch += node.kind == "summary"
        stretches[node.id] = stretch
    evicted = store.rules.evicted(session.id)
    groups: dict[tuple[int, bool], list[Output]] = defaultdict(list)
    for output in outputs:
        if output.step in stretches:
            groups[stretches[output.step], output.is_gone(evicted)].append(output)
    return [finding for group in groups.values() for finding in findings(group, threshold)]


def _key(output: Output) -> _Key:
    return output.step, output.key


def _layer(output: Output) -> int:
    return _PROMPTS if not output.from_tool else _FILES if output.subject else _TOOLS
