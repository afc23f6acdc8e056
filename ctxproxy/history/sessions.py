"""Which session a call belongs to."""

import secrets

from ctxproxy.history.matching import Arrival, continues_in_part
from ctxproxy.history.model import Node, Session
from ctxproxy.history.records import Records

_SESSIONS_CONSIDERED = 20


def existing_session(records: Records, arrival: Arrival, previous: Node | None) -> Session | None:
    identity = arrival.identity
    for conversation in (identity.conversation, identity.parent):
        if conversation and (latest := records.nodes.latest_of(conversation)) and latest.session:
            return records.sessions.get(latest.session)
    if identity.kind == "main" and identity.conversation:
        return None
    if previous is not None and previous.session and not _has_new_summary(arrival, previous):
        session = records.sessions.get(previous.session)
        return session if session.workspace == arrival.workspace or identity.kind != "main" else None
    return None if identity.conversation else _likeliest(records, arrival)


def open_fork(records: Records, arrival: Arrival) -> Session | None:
    """The fork that a new conversation here continues. A first call that failed does not use it up."""
    if arrival.wanted_session:
        session = records.sessions.get(arrival.wanted_session)
        is_used_up = arrival.takes_over and session.client == arrival.client and not _is_unopened(records, session)
        return None if is_used_up else session
    forks = (session for session in records.sessions.recent(arrival.workspace) if session.fork == "folder")
    return next((fork for fork in forks if _is_unopened(records, fork)), None)


def _is_unopened(records: Records, session: Session) -> bool:
    return all(call.outcome == "failed" or call.kind == "local" for call in records.nodes.lineage(session.tip))


def new_session(records: Records, arrival: Arrival, previous: Node | None) -> Session:
    """With a `previous` call it is the agent's own fork, which the rules of the original go on applying to."""
    session = Session(
        new_session_id(),
        arrival.workspace,
        arrival.profile.name,
        arrival.request.dialect.name,
        created=arrival.time,
        updated=arrival.time,
    )
    if previous and previous.session:
        original = records.sessions.get(previous.session)
        session.forked_from, session.ruled = original.id, original.ruled
        session.unsigned_through = original.unsigned_through
    return session


def new_session_id() -> str:
    # It starts with a digit, and a frame id with a letter, so neither is taken for the other.
    return f"{secrets.randbelow(10)}{secrets.choice('abcdef')}{secrets.token_hex(3)}"


def _has_new_summary(arrival: Arrival, previous: Node) -> bool:
    return any(anchor.kind == "summary" for anchor in arrival.reading.anchors[previous.count :])


def _likeliest(records: Records, arrival: Arrival) -> Session | None:
    """For a call that names no conversation and does not start with the whole of an earlier one."""
    tree = records.nodes
    sessions = [
        session
        for session in records.sessions.recent(arrival.workspace, _SESSIONS_CONSIDERED)
        if session.agent == arrival.profile.name and session.tip
    ]
    sessions.sort(key=lambda session: session.client != arrival.client)
    own = [session for session in sessions if session.client == arrival.client]
    if any(anchor.kind == "said" for anchor in arrival.reading.anchors):
        for session in sessions:
            if session.tip and continues_in_part(tree, session.tip, arrival):
                return session
    if arrival.identity.kind == "compaction":
        # The history is one text, and the agent may have been resumed just to compact it.
        text = "\n".join(block.text for block in arrival.reading.blocks)
        scored = [(_prompts_in(records, session, text), session) for session in own or sessions]
        return max(scored, key=lambda pair: pair[0], default=(0, None))[1]
    if arrival.identity.kind != "main":
        return next(iter(own), None)
    if any(anchor.kind == "summary" for anchor in arrival.reading.anchors):
        return next((session for session in sessions if awaits_summary(records, session)), next(iter(own), None))
    return None


def awaits_summary(records: Records, session: Session) -> Node | None:
    """The compaction call whose summary no step has used yet."""
    compaction = records.nodes.latest_compaction(session.id)
    is_newest = compaction and session.tip and compaction.seq > records.nodes.get(session.tip).seq
    return compaction if is_newest else None


def _prompts_in(records: Records, session: Session, text: str) -> int:
    return sum(1 for call in records.nodes.lineage(session.tip) if call.text and call.text in text)
