"""A session as the lines of an export file."""

import gzip
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, BinaryIO

from ctxproxy import jsonio
from ctxproxy.actions.app import App
from ctxproxy.actions.sharing import records
from ctxproxy.actions.sharing.gathering import needed_nodes, settle_files
from ctxproxy.actions.sharing.masking import Masker
from ctxproxy.actions.sharing.packing import TreePacker, ValuePacker
from ctxproxy.dialects import DIALECTS
from ctxproxy.history.anchors import key_of
from ctxproxy.history.grafts import witness_of
from ctxproxy.history.model import Node, Session
from ctxproxy.store import Frame, Span
from ctxproxy.store.frames import BODY_COLUMNS

_TYPES = {kind: name for name, kind in records.KINDS.items()}


def write_session(app: App, session: Session, masker: Masker, stream: BinaryIO) -> None:
    settle_files(app, session)
    with app.files.uncollected(), gzip.GzipFile("", "wb", 6, stream, mtime=0) as packed:
        for record in _Export(app, session, masker).lines():
            fields = {"json": record.json} if isinstance(record, records.Leaf) else asdict(record)
            packed.write(jsonio.dumps({"type": _TYPES[type(record)], **fields}) + b"\n")


class _Export:
    def __init__(self, app: App, session: Session, masker: Masker) -> None:
        self._app, self._session, self._masker = app, session, masker
        self._values, self._trees = ValuePacker(masker), TreePacker(app.files, masker)
        self._nodes = needed_nodes(app, session)
        self._places = {node.id: at for at, node in enumerate(self._nodes)}
        spans = app.store.spans.of_steps(list(self._places))
        self._spans = [span for span in spans if app.files.has(span.before) and app.files.has(span.after)]

    def lines(self) -> Iterator[Any]:
        # These come first, so that the masker has seen everything before it masks anything.
        nodes = [self._node(node) for node in self._nodes]
        changes = [self._change(span) for span in self._spans]
        yield records.Header(records.FORMAT, records.VERSION)
        yield from self._values.masked()
        yield from self._trees.masked()
        for node in nodes:
            node.text = self._masker.json(node.text)
            if node.call:
                node.call.error, node.call.url = self._masker.json([node.call.error, node.call.url])
            yield node
        yield from changes
        yield from self._substitutions()
        yield from self._outputs()
        session = self._session
        folders = list(dict.fromkeys(node.workspace for node in self._nodes))
        yield records.Session(session.agent, session.dialect, session.model, self._places[session.head or ""], folders)

    def _node(self, node: Node) -> records.Node:
        place, frame = self._places, self._app.store.frames.find(node.id)
        graft = node.graft if node.kind in ("main", "unseen") else None
        self._masker.learn(node.text)
        return records.Node(
            node.kind,
            node.agent,
            node.time,
            node.outcome == "complete",
            node.turn,
            node.step,
            node.text,
            parent=place.get(node.parent or ""),
            sent_parent=place.get(node.sent_parent or ""),
            origin=place.get(node.origin or ""),
            graft=records.Graft(place[graft.node], place[graft.witness]) if graft else None,
            # Not the anchors' keys: they are digests of text with its secrets in.
            owners=[place.get(owner, place[node.id]) for _, owner in node.tail],
            call=self._call(frame) if frame else None,
        )

    def _call(self, frame: Frame) -> records.Call:
        rows = {column: row for column in BODY_COLUMNS if (row := getattr(frame, column))}
        values = {row: self._values.add(self._app.store.frames.body(row)) for row in dict.fromkeys(rows.values())}
        bodies: dict[Any, int] = {column: values[row] for column, row in rows.items()}
        snapshot = self._trees.add(frame.snapshot) if frame.snapshot and self._app.files.has(frame.snapshot) else None
        return records.Call(
            frame.dialect,
            frame.model,
            frame.url,
            {name: value for name, value in frame.headers.items() if name.startswith("anthropic-")},
            frame.spliced,
            bodies,
            frame.status,
            frame.error,
            frame.ended,
            frame.input_tokens,
            frame.cache_read_tokens,
            frame.cache_write_tokens,
            frame.output_tokens,
            frame.context_tokens,
            snapshot,
            frame.no_snapshot,
            changes_before=bisect_right(self._spans, frame.mark, key=lambda span: span.seq),
            commit=(frame.git_head or "").partition(" ")[2] or None,
        )

    def _change(self, span: Span) -> records.Change:
        place = self._places
        owners = [each for each in self._app.store.spans.owners(span) if each.frame in place and each.step in place]
        workers = [records.Worker(place[each.frame], place[each.step], each.doubt) for each in owners]
        return records.Change(self._trees.add(span.before), self._trees.add(span.after), workers)

    def _substitutions(self) -> Iterator[records.Substitution]:
        rules = self._app.store.rules
        evicted = rules.evicted(self._session.id)
        for (owner, key), text in rules.substitutions(self._session.id).items():
            if owner in self._places and (masked_key := self._masked_key(owner, key)):
                yield records.Substitution(
                    self._places[owner], masked_key, self._masker.text(text), (owner, key) in evicted
                )

    def _masked_key(self, owner: str, key: str) -> str | None:
        """A text block's key is a digest of its text, which masking may change."""
        if not key.startswith("u"):
            return key
        store = self._app.store
        witness = witness_of(store.nodes, store.nodes.get(owner))
        dialect = DIALECTS[store.frames.get(witness.id).dialect]
        digest, _, repeat = key.partition("#")
        for block in dialect.blocks(dialect.items(store.frames.whole_request(witness.id)) or []):
            if block.kind == "text" and key_of(block) == digest:
                return f"{key_of(dialect.with_text(block, self._masker.text(block.text)))}#{repeat}"
        return None

    def _outputs(self) -> Iterator[records.Output]:
        texts: dict[str, int] = {}
        for each in self._app.store.outputs.of_steps(list(self._places)):
            if each.kind == "result" or each.kind == "image":
                yield records.Output(
                    self._places[each.step],
                    each.key,
                    each.kind,
                    each.tool,
                    self._masker.cut_text(each.target),
                    self._masker.text(each.subject),
                    texts.setdefault(each.digest, len(texts)) if each.digest else None,
                    each.tokens,
                    each.measured,
                )
