"""Placing a call, applying the rules to it and storing its request, in one transaction."""

import time
from dataclasses import dataclass, field

from ctxproxy import chat
from ctxproxy.agents import GENERIC, Request, profile_for
from ctxproxy.errors import CtxproxyError
from ctxproxy.history.matching import Arrival
from ctxproxy.history.model import Node, Placement, Session
from ctxproxy.history.placing import place
from ctxproxy.jsonio import Json
from ctxproxy.network import redaction
from ctxproxy.recording.additions import Additions
from ctxproxy.recording.call import Call, HistoryUnknown
from ctxproxy.recording.parsing import Parsed
from ctxproxy.recording.quoting import without_dropped_quotes
from ctxproxy.recording.rewriting import rewritten
from ctxproxy.recording.shortcuts import Recipe
from ctxproxy.state import rule_stamp
from ctxproxy.state.app import App
from ctxproxy.store import Frame

_SIGNED = "its requests are signed with AWS SigV4, which covers the body. A Bedrock API key signs nothing."
_ON_SERVER = "the server keeps it as a `conversation` object, which the proxy cannot edit."


@dataclass
class Admission:
    arrival: Arrival
    placement: Placement
    frame: Frame
    additions: Additions | None = None
    upstream: Json | None = None
    """None where the agent's own bytes go."""
    command: list[str] = field(default_factory=list)
    """The words of a chat command."""
    is_chained: bool = False
    """The request held only what was new."""
    stamp: bytes = b""
    """Of the rules that were applied."""
    left_wrong: bool = False
    """For a call that left before it was placed: the rules ask for something other than what was sent."""

    @property
    def node(self) -> Node:
        return self.placement.node

    @property
    def session(self) -> Session | None:
        return self.placement.session


def admit(app: App, call: Call, parsed: Parsed, recipe: Recipe | None = None) -> Admission:
    """`recipe` is the change with which a shortcut has already sent the call upstream."""
    store, dialect, sent = app.store, call.dialect, parsed.body
    previous_id = dialect.previous_id(sent)
    continued = store.frames.by_response(previous_id) if previous_id else None
    whole = sent
    if continued:
        whole = dialect.expand(sent, store.frames.body(continued.sent_whole), store.frames.body(continued.response))
    request = Request(dialect, call.endpoint, call.headers, whole)
    if whole is sent:
        request.blocks = parsed.blocks
    profile = profile_for(request)
    client = call.client
    if previous_id and not continued and profile is not GENERIC and store.markers.is_set(client.workspace):
        raise HistoryUnknown
    arrival = Arrival(
        request, profile, profile.identify(request), client.workspace, client.id, time.time(), client.session
    )
    arrival.chains  # noqa: B018 - the slow part, done before the store is locked
    store.contents.put_ahead(parsed.items, parsed.digests)

    with store.transaction():
        placement = place(store, arrival)
        admission = Admission(arrival, placement, _frame(call, placement.node, request), is_chained=bool(previous_id))
        node, session = placement.node, placement.session
        upstream_whole: Json | None = whole
        admission.stamp = rule_stamp.read(app.settings.home)
        if chat.is_about_command(app, arrival):
            node.kind, node.outcome, upstream_whole = "local", "complete", None
            # No later call continues it.
            node.chain, node.conversation, node.sent_parent, node.tail = None, None, None, []
        elif session is not None:
            if placement.is_new_session:
                _open_session(app, session)
            admission.additions = Additions(app, arrival, placement, session)
            admission.command = chat.command_in(app, arrival, placement)
            if admission.command or admission.additions.must_stop():
                node.kind, node.text, node.outcome, upstream_whole = "local", None, "complete", None
                store.sessions.update(session, ruled=True)
            elif session.ruled:
                upstream_whole = profile.scrub_system(request, rewritten(app, admission.additions, recipe))
                admission.frame.spliced = upstream_whole is not whole
                if not _passes_as_sent(app, admission, continued):
                    admission.upstream = upstream_whole
            if session.ruled:
                store.markers.set(client.workspace)
        if node.kind == "side" and upstream_whole and store.markers.is_set(client.workspace):
            cut = without_dropped_quotes(app, arrival, session, upstream_whole)
            if cut is not upstream_whole:
                admission.frame.spliced, admission.upstream, upstream_whole = True, cut, cut
        if admission.upstream is not None and admission.frame.sealed:
            raise CtxproxyError(f"This conversation cannot be changed: {admission.frame.sealed}")
        if recipe and upstream_whole and admission.upstream:
            upstream_whole = _settle_guess(admission, upstream_whole, recipe.applied(sent))
        else:
            admission.left_wrong = bool(recipe or admission.upstream or node.kind == "local")
        store.nodes.add(node)
        upstream = upstream_whole and (admission.upstream or sent)
        bodies = {"sent": sent, "sent_whole": whole, "upstream": upstream, "upstream_whole": upstream_whole}
        store.frames.add(admission.frame, parsed.digests, **bodies)
        if session is not None and arrival.identity.kind == "main":
            _advance(app, call, admission, session)
    return admission


def _frame(call: Call, node: Node, request: Request) -> Frame:
    body = request.body
    is_signed = call.headers.get("authorization", "").startswith("AWS4-")
    return Frame(
        node.id,
        call.dialect.name,
        call.dialect.model(call.endpoint, body),
        call.method,
        redaction.storable_url(call.url),
        redaction.storable_headers(call.headers),
        call.proxy,
        had_key=bool(redaction.credentials_in(call.url, call.headers)),
        setup=f"{len(call.dialect.tools(body))} tools, {len(request.system) // 1000}k of system prompt",
        sealed=_SIGNED if is_signed else _ON_SERVER if call.dialect.holds_history_elsewhere(body) else None,
    )


def _passes_as_sent(app: App, admission: Admission, continued: Frame | None) -> bool:
    """A request that holds only what is new may pass if the server's part of the history is already right."""
    if continued is None:
        return not admission.frame.spliced
    earlier = app.store.nodes.get(continued.id)
    if earlier.kind == "local" or continued.relocated:
        return False
    if not admission.frame.spliced and not continued.spliced:
        return True
    assert admission.additions and admission.session
    return (
        earlier.id == admission.node.parent == admission.node.sent_parent
        and not app.store.rules.changed_since(admission.session.id, earlier.seq)
        and not admission.additions.edited
    )


def _settle_guess(admission: Admission, upstream: Json, guess: Json) -> Json:
    """The guess stands if it shows the model the same conversation, wherever its cache markers are."""
    dialect = admission.arrival.request.dialect

    def said(body: Json) -> list[tuple[str, ...]]:
        return [(each.role, each.kind, each.text, each.call_id) for each in dialect.blocks(dialect.items(body) or [])]

    is_right = guess == upstream or admission.node.kind == "side" or said(guess) == said(upstream)
    admission.left_wrong, admission.upstream = not is_right, guess
    return guess


def _open_session(app: App, session: Session) -> None:
    app.store.sessions.add(session)
    if session.forked_from:
        app.store.rules.inherit(session.id, session.forked_from)


def _advance(app: App, call: Call, admission: Admission, session: Session) -> None:
    node, client = admission.node, call.client
    if session.tip is None:
        app.store.nodes.adopt_side_calls(node)
    changes = {
        "client": client.id,
        "conversation": node.conversation,
        "agent": node.agent,
        "dialect": call.dialect.name,
    }
    if client.command:
        changes |= {"command": client.command, "cwd": client.cwd}  # type: ignore[dict-item]
    if client.name and not client.sessions:
        changes["name"] = client.name
    head = node.id if node.kind == "main" else node.parent
    app.store.sessions.update(
        session, head=head, tip=node.id, updated=node.time, model=admission.frame.model, **changes
    )
    if session.id not in client.sessions:
        client.sessions.append(session.id)
