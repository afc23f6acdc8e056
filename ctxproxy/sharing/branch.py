"""A session's current branch, as if nothing else had happened.

An agent goes on sending the turns that were rewound and the outputs that were evicted. So no request is taken as it
was sent: each is spliced afresh, and its place in the history is worked out again from what is left.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace

from ctxproxy.agents import profile_named
from ctxproxy.dialects import DIALECTS
from ctxproxy.history.anchors import Reading
from ctxproxy.history.grafts import witness_of
from ctxproxy.history.model import Node, Session
from ctxproxy.history.splice import Splicer
from ctxproxy.history.view import MEDIA
from ctxproxy.sharing.forgotten import remembered
from ctxproxy.sharing.gathering import Exported
from ctxproxy.sharing.resplicing import Anchors, Resplicer, Spliced, without_dropped_call
from ctxproxy.store import Frame, Span, Store


class Branch:
    def __init__(self, store: Store, session: Session) -> None:
        self._store, self._session = store, session
        self._path = remembered(store, session)
        self._on_path = {node.id for node in self._path}
        self._exported: set[str] = set()
        self._resplicer = Resplicer(store, session, self._exported)
        self.edited_prompts = {owner for owner, key in self._resplicer.substitutions if key[0] == "u" or key == MEDIA}
        self._steps: dict[str, list[Node]] = {}
        self._snapshots: dict[tuple[str, str], list[tuple[int, int, str]]] = {}

    @property
    def head(self) -> str | None:
        return self._path[-1].id if self._path else None

    def nodes(self) -> list[Node]:
        return [each for node in self._path for each in (node, *self._subagents(node))]

    def exported(self) -> Iterator[Exported]:
        """Oldest first."""
        last: Node | None = None
        step: Spliced | None = None
        notes: list[Exported] = []
        for node in self._path:
            self._exported.add(node.id)
            if node.kind == "note":
                notes.append(Exported(replace(node, text=without_dropped_call(node.text or ""))))
                continue
            request = self._resplicer.request(node, step) if node.kind == "main" else None
            entry = self._call(request, step) if request else Exported(replace(node, graft=None))
            entry.node.text = self.prompt_of(node)
            if last and not _holds_all_of(entry.node, last):
                yield from self._witness(last, step)
            yield from (*notes, entry)
            last, notes = node, []
            if request:
                step = request
                yield from self._subagent_calls(step)
        if last:
            yield from self._witness(last, step)
        yield from notes

    def prompt_of(self, node: Node) -> str | None:
        """With its stub in place of a pasted text that was evicted."""
        if not node.text or node.id not in self.edited_prompts:
            return node.text
        frame = self._store.frames.get(witness_of(self._store.nodes, node).id)
        owned = Splicer(self._store, DIALECTS[frame.dialect], self._session).through(node.id)
        reading = Reading([each.block for each in owned if each.owner == node.id], profile_named(node.agent))
        return reading.typed(reading.anchors)

    def has_span(self, span: Span) -> bool:
        """Not if it came during a dropped turn: a kept step's process may live on, beside that turn's files."""
        return any(
            owner.frame in self._exported and (self._step_before(span, owner.session) or owner.step) in self._on_path
            for owner in self._store.spans.owners(span)
        )

    def _step_before(self, span: Span, session_id: str) -> str | None:
        """The session's last step, on any branch, whose snapshot was taken before this span."""
        if (key := (session_id, span.workspace)) not in self._snapshots:
            steps = [step for step in self._steps_of(session_id) if step.workspace == span.workspace]
            frames = self._store.frames.many([step.id for step in steps])
            self._snapshots[key] = sorted((frames[s.id].mark, s.seq, s.id) for s in steps if frames[s.id].snapshot)
        count = bisect_left(self._snapshots[key], (span.seq,))
        return self._snapshots[key][count - 1][2] if count else None

    def _steps_of(self, session_id: str) -> list[Node]:
        if session_id not in self._steps:
            self._steps[session_id] = self._store.nodes.of_kind(session_id, "main")
        return self._steps[session_id]

    def _subagents(self, step: Node) -> list[Node]:
        """A later turn may give a subagent more to do. If that turn was dropped, so are the calls from then on."""
        kept: dict[str, Node] = {}
        for call in self._store.nodes.subagents_of(step.id) if step.kind == "main" else ():
            steps = self._steps_of(call.session or "")
            earlier = (steps[at] for at in reversed(range(bisect_left(steps, call.seq, key=lambda each: each.seq))))
            latest = next((each for each in earlier if each.outcome != "failed"), step)
            previous = self._store.nodes.find(call.sent_parent or "")
            if latest.id in self._on_path and (previous is None or previous.kind != "subagent" or previous.id in kept):
                kept[call.id] = call
        return list(kept.values())

    def _subagent_calls(self, step: Spliced) -> Iterator[Exported]:
        requests = {step.node.id: step}
        for node in self._subagents(step.node):
            self._exported.add(node.id)
            previous = requests.get(node.sent_parent or "")
            requests[node.id] = self._resplicer.request(node, previous)
            entry = self._call(requests[node.id], previous)
            entry.node.parent = node.parent if node.parent in requests else None
            yield entry

    def _call(self, request: Spliced, previous: Spliced | None) -> Exported:
        sent, upstream = request.without_notes, request.upstream
        bodies = {"sent": sent, "sent_whole": sent, "upstream": upstream, "upstream_whole": upstream}
        bodies["response"] = self._store.frames.body(request.frame.response)
        frame = replace(request.frame, spliced=upstream is not sent)
        return Exported(_placed(request.node, request.anchors, previous), frame, bodies, request.new)

    def _witness(self, node: Node, step: Spliced | None) -> Iterator[Exported]:
        """A step's results, a summary and a turn made without the proxy are known only from the request after them.

        Where that request is off the branch, this one stands in for it, with nothing of its own.
        """
        store, original = self._store, witness_of(self._store.nodes, node)
        if node.kind == "main" and (original.id == node.id or not store.frames.get(node.id).tool_calls):
            return
        like = store.frames.get((node if node.kind == "main" else original).id)
        stand_in = Node(f"after {node.id}", "local", None, node.workspace, original.time, 0, node.id, node.turn)
        stand_in.step, stand_in.agent = node.step, original.agent
        sent, anchors = self._resplicer.through(node, like, stand_in)
        frame = Frame(stand_in.id, like.dialect, like.model, like.method, like.url, like.headers, like.proxy)
        bodies = {"sent": sent, "sent_whole": sent}
        yield Exported(_placed(stand_in, anchors, step), frame, bodies, store.frames.whole_request(original.id))


def _placed(node: Node, anchors: Anchors, previous: Spliced | None) -> Node:
    """It goes on from the previous call if its request starts with that one's."""
    if previous and anchors[: len(previous.anchors)] == previous.anchors:
        return replace(node, graft=None, sent_parent=previous.node.id, tail=anchors[len(previous.anchors) :])
    return replace(node, graft=None, sent_parent=None, tail=anchors)


def _holds_all_of(call: Node, earlier: Node) -> bool:
    is_next = earlier.kind != "main" or call.sent_parent == earlier.id
    return is_next and any(owner == earlier.id for _, owner in call.tail)
