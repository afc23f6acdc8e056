"""A session's current branch, as if nothing else had happened.

An agent goes on sending the turns that were rewound and the outputs that were evicted. So no request is taken as it
was sent: each is spliced afresh, and its place in the history is worked out again from what is left.
"""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ctxproxy.agents import Profile, profile_named
from ctxproxy.dialects import DIALECTS, Block, Dialect
from ctxproxy.history.anchors import Reading
from ctxproxy.history.grafts import witness_of
from ctxproxy.history.matching import known_anchors
from ctxproxy.history.model import Node, Session
from ctxproxy.history.splice import Owned, Splicer
from ctxproxy.jsonio import Json
from ctxproxy.sharing.gathering import Exported
from ctxproxy.state.app import App
from ctxproxy.store import Frame, Span

_LESSON = "[A step was taken back here because "
_PLAIN_LESSON = "[A step was taken back here because its output was large. Search, or ask for a small part.]"

_Anchors = list[list[str]]
"""The key and the owner of each."""


def without_dropped_call(note: str) -> str:
    """The note that follows a rewind for bloat quotes the call that was dropped."""
    return _PLAIN_LESSON if note.startswith(_LESSON) else note


class Branch:
    def __init__(self, app: App, session: Session) -> None:
        self._store, self._session = app.store, session
        self._path = app.store.nodes.path(session.head)
        self._substitutions = app.store.rules.substitutions(session.id)
        self._given: set[str] = set()
        self._on_path = {node.id for node in self._path}
        self._steps_by_session: dict[str, list[tuple[Node, Frame]]] = {}

    def nodes(self) -> list[Node]:
        return [each for node in self._path for each in (node, *self._subagents(node))]

    def exported(self) -> Iterator[Exported]:
        """Oldest first."""
        last: Node | None = None
        step: tuple[str, _Anchors] | None = None
        waiting: list[Exported] = []
        for node in self._path:
            self._given.add(node.id)
            if node.kind == "note":
                waiting.append(Exported(replace(node, text=without_dropped_call(node.text or ""))))
                continue
            entry, anchors = (
                self._call(node, step) if node.kind == "main" else (Exported(replace(node, graft=None)), [])
            )
            entry.node.text = self.prompt_of(node)
            if last and not _shows(entry, last):
                yield from self._witness(last, step)
            yield from (*waiting, entry)
            last, waiting = node, []
            if node.kind == "main":
                step = node.id, anchors
                yield from self._subagent_calls(node, step)
        if last:
            yield from self._witness(last, step)
        yield from waiting

    def prompt_of(self, node: Node) -> str | None:
        """With its stub in place of a pasted text that was evicted."""
        if not (node.text and any(owner == node.id and key[0] == "u" for owner, key in self._substitutions)):
            return node.text
        frame = self._store.frames.get(witness_of(self._store.nodes, node).id)
        owned = Splicer(self._store, DIALECTS[frame.dialect], self._session).through(node.id)
        reading = Reading([each.block for each in owned if each.owner == node.id], profile_named(node.agent))
        return reading.typed(reading.anchors)

    def has_span(self, span: Span) -> bool:
        """A kept step's process may live on through a dropped turn, when the folder holds that turn's files."""
        for owner in self._store.spans.owners(span):
            earlier = (
                node
                for node, frame in self._steps_of(owner.session)
                if node.workspace == span.workspace and frame.snapshot and frame.mark < span.seq
            )
            if owner.frame in self._given and next((node.id for node in earlier), owner.step) in self._on_path:
                return True
        return False

    def _steps_of(self, session_id: str) -> list[tuple[Node, Frame]]:
        """Those of every branch, newest first."""
        if session_id not in self._steps_by_session:
            nodes = self._store.nodes.of_kind(session_id, "main")[::-1]
            frames = self._store.frames.many([node.id for node in nodes])
            self._steps_by_session[session_id] = [(node, frames[node.id]) for node in nodes]
        return self._steps_by_session[session_id]

    def _subagents(self, step: Node) -> list[Node]:
        """A later turn may give one more to do. If that turn was dropped, so are the calls from then on."""
        calls = self._store.nodes.subagents_of(step.id) if step.kind == "main" else []
        kept = set(self._on_path) if calls else set()
        for call in calls:
            steps = (each for each, _ in self._steps_of(call.session or "") if each.seq < call.seq)
            latest = next((each for each in steps if each.outcome != "failed"), step)
            previous = self._store.nodes.find(call.sent_parent or "")
            if latest.id in kept and (previous is None or previous.kind != "subagent" or previous.id in kept):
                kept.add(call.id)
        return [call for call in calls if call.id in kept]

    def _subagent_calls(self, origin: Node, step: tuple[str, _Anchors]) -> Iterator[Exported]:
        earlier = dict([step])
        for node in self._subagents(origin):
            self._given.add(node.id)
            previous = (node.sent_parent, earlier[node.sent_parent]) if node.sent_parent in earlier else None
            entry, earlier[node.id] = self._call(node, previous)
            entry.node.parent = node.parent if node.parent in earlier else None
            yield entry

    def _call(self, node: Node, previous: tuple[str, _Anchors] | None) -> tuple[Exported, _Anchors]:
        store, frame, profile = self._store, self._store.frames.get(node.id), profile_named(node.agent)
        dialect, body = DIALECTS[frame.dialect], store.frames.whole_request(node.id)
        reading, splicer = _read(dialect, body, profile), Splicer(store, dialect, self._session)
        live = splicer.own(node, reading, [owner for _, owner in known_anchors(store.nodes, node.id)])
        owned = splicer.upstream(node, live, profile)
        # An import keeps the notes as nodes, and adds them to a request itself.
        said = [each for each in owned if not self._is_note(each)]
        sent = upstream = _joined(splicer, body, reading, [each.block for each in said])
        if len(said) < len(owned):
            upstream = _joined(splicer, body, reading, [self._shown(dialect, each) for each in owned])
        bodies = {"sent": sent, "sent_whole": sent, "upstream": upstream, "upstream_whole": upstream}
        bodies["response"] = store.frames.body(frame.response)
        anchors = self._anchors(said, _read(dialect, sent, profile), node.id)
        frame = replace(frame, spliced=upstream is not sent)
        return Exported(_placed(node, anchors, previous), frame, bodies, left_out=body), anchors

    def _witness(self, node: Node, step: tuple[str, _Anchors] | None) -> Iterator[Exported]:
        """A step's results, a summary and a turn made without the proxy are known only from the request after them.

        Where that request is off the branch, this one stands in for it, with nothing of its own.
        """
        store, original = self._store, witness_of(self._store.nodes, node)
        if node.kind == "main" and (original.id == node.id or not store.frames.get(node.id).tool_calls):
            return
        like = store.frames.get((node if node.kind == "main" else original).id)
        dialect, profile = DIALECTS[like.dialect], profile_named(original.agent)
        body, splicer = store.frames.whole_request(like.id), Splicer(store, dialect, self._session)
        said = [each for each in splicer.through(node.id) if not self._is_note(each)]
        sent = _joined(splicer, body, _read(dialect, body, profile), [each.block for each in said])
        stand_in = Node(f"after {node.id}", "local", None, node.workspace, original.time, 0, node.id, node.turn)
        stand_in.step, stand_in.agent = node.step, original.agent
        anchors = self._anchors(said, _read(dialect, sent, profile), stand_in.id)
        frame = Frame(stand_in.id, like.dialect, like.model, like.method, like.url, like.headers, like.proxy)
        bodies = {"sent": sent, "sent_whole": sent}
        yield Exported(_placed(stand_in, anchors, step), frame, bodies, store.frames.whole_request(original.id))

    def _anchors(self, owned: Sequence[Owned], joined: Reading, own: str) -> _Anchors:
        """Joining may move a block, or add one such as the result of an interrupted call."""
        before = Reading([each.block for each in owned], joined.profile)
        owners: dict[str, deque[str]] = defaultdict(deque)
        for anchor in before.anchors:
            owners[anchor.key].append(owned[anchor.index].owner)
        anchors: _Anchors = []
        for anchor in joined.anchors:
            owner = owners[anchor.key].popleft() if owners[anchor.key] else ""
            if not owner and anchor.kind == "result" and anchors:
                owner = anchors[-1][1]
            anchors.append([anchor.key, owner])
        following = own
        for each in reversed(anchors):
            following = each[1] = each[1] if each[1] in self._given else following
        return anchors

    def _is_note(self, each: Owned) -> bool:
        return each.block.part.ours and self._store.nodes.get(each.owner).kind == "note"

    def _shown(self, dialect: Dialect, each: Owned) -> Block:
        return dialect.user_text(without_dropped_call(each.block.text)) if self._is_note(each) else each.block


def _read(dialect: Dialect, body: Json, profile: Profile) -> Reading:
    return Reading(dialect.blocks(dialect.items(body) or []), profile)


def _joined(splicer: Splicer, body: Json, reading: Reading, blocks: list[Block]) -> Json:
    if blocks == reading.blocks:
        return body
    return splicer.dialect.join(body, [*reading.preamble, *blocks], stored=splicer.stored)


def _placed(node: Node, anchors: _Anchors, previous: tuple[str, _Anchors] | None) -> Node:
    """It goes on from the previous call if its request starts with that one's."""
    if previous and anchors[: len(previous[1])] == previous[1]:
        return replace(node, graft=None, sent_parent=previous[0], tail=anchors[len(previous[1]) :])
    return replace(node, graft=None, sent_parent=None, tail=anchors)


def _shows(entry: Exported, earlier: Node) -> bool:
    """Whether an import will find all of the earlier node in this call."""
    is_next = earlier.kind != "main" or entry.node.sent_parent == earlier.id
    return is_next and any(owner == earlier.id for _, owner in entry.node.tail)
