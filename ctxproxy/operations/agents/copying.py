"""Keeping an agent's own saved session true: where it differs from the branch, the branch is saved as a new one.

The agent's files are never edited. Only a copy of ours that no agent has opened is ever deleted.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from itertools import islice, takewhile
from pathlib import Path

from ctxproxy import jsonio
from ctxproxy.agents import Profile, profile_named
from ctxproxy.agents.sessions.base import Conversation, SessionFormat
from ctxproxy.agents.toolbox import translated
from ctxproxy.dialects import DIALECTS, Block
from ctxproxy.dialects.rewriting.strings import in_value
from ctxproxy.dialects.writing import Message, Said, Typed
from ctxproxy.history.handover import copies
from ctxproxy.history.handover.messages import as_messages
from ctxproxy.history.matching import known_anchors
from ctxproxy.history.model import STEP_KINDS, Copy, Session
from ctxproxy.history.splice import Splicer
from ctxproxy.jsonio import Json
from ctxproxy.lookup.forks import relocation
from ctxproxy.lookup.sessions import is_imported
from ctxproxy.lookup.sizes import in_context
from ctxproxy.state.app import App
from ctxproxy.state.processes import runs_in
from ctxproxy.store import Store

_SAMPLES, _SAMPLE_LINES = 5, 200
_RECENT_SESSIONS = 50
_CLOSING = "OK."
"""Ends a branch that stops in the middle of a turn, which an agent might otherwise take up by itself."""


@dataclass(frozen=True)
class Saved:
    is_true: bool
    """The agent's latest saved session holds the branch."""
    copy: Copy | None = None
    """That session, if it is a copy that has not gone on through the proxy yet."""
    remark: str | None = None
    """For the person, where something was written or could not be."""


def save_for_agent(store: Store, session: Session, agent: str | None = None, *, is_starting: bool = False) -> Saved:
    """Call it while the session's agent is not running. `is_starting` says that `agent` is about to."""
    profile = profile_named(agent or session.agent)
    # Either would take the place of the conversation that the agent last held in this folder.
    if is_imported(session) or (session.fork == "here" and session.tip is None and not is_starting):
        return Saved(False)
    own = [each for each in store.copies.of_session(session.id) if each.agent == profile.name]
    unused = [each for each in own if not _was_resumed(store, each)]
    if unused and unused[0].tip == session.tip and _is_current(store, session, unused[0]):
        return Saved(True, unused[0])
    if _agent_holds_branch(store, session, profile, own) and all(discard(store, each) for each in unused):
        return Saved(True)
    form = profile.session_format()
    if form is None:
        return Saved(False)
    try:
        saved = _write(store, session, profile, form, is_starting)
    except OSError as error:
        return _only_spliced(profile, f"writing in {form.home(os.environ)} failed: {error.strerror}")
    for each in unused if saved.copy else ():
        discard(store, each)
    return saved


def save_unless_running(app: App, session: Session) -> Saved:
    """A `run` saves when its agent exits. Under `serve`, only the processes tell whether it has."""
    frame = app.store.frames.find(session.tip)
    has_proxy = frame is not None and app.presence.is_held(frame.proxy)
    if has_proxy and (not session.client.startswith("serve:") or runs_in(session.agent, session.workspace)):
        return Saved(False)
    return save_for_agent(app.store, session)


def save_for_exited(app: App, waiting: set[str], since: float) -> set[str]:
    """Of `serve`'s sessions: those waiting, and those with a call since then. Returns the ones that still run."""
    running = set()
    for session in app.store.sessions.recent(None, _RECENT_SESSIONS):
        is_served = session.client.startswith("serve:") and (session.id in waiting or session.updated > since)
        if is_served and profile_named(session.agent).session_format():
            if runs_in(session.agent, session.workspace):
                running.add(session.id)
            elif session.ruled and app.store.sessions.recent(session.workspace, 1)[0].id == session.id:
                save_for_agent(app.store, session)
    return running


def discard(store: Store, copy: Copy) -> bool:
    """Whether it is gone. An agent may have it open and not have written to it yet."""
    path = Path(copy.path)
    with suppress(OSError):
        if path.exists():
            if path.stat().st_size != copy.size or runs_in(copy.agent, store.sessions.get(copy.session).workspace):
                return False
            if form := profile_named(copy.agent).session_format():
                form.unregister(path, copy.id)
            path.unlink()
        store.copies.delete(copy.id)
        return True
    return False


def _was_resumed(store: Store, copy: Copy) -> bool:
    return any(node.conversation == copy.id for node in store.nodes.of_kind(copy.session, "stale"))


def _is_current(store: Store, session: Session, copy: Copy) -> bool:
    return (copy.head, copy.stubs) == (session.head, _stubs_digest(store, session)) and os.path.exists(copy.path)


def _agent_holds_branch(store: Store, session: Session, profile: Profile, own: list[Copy]) -> bool:
    """Of the conversation that made the session's last call."""
    tree = store.nodes
    tip = tree.find(session.tip or "")
    if tip is None or tip.agent != profile.name:
        return session.head is None and tip is None
    base = next((each for each in own if _was_resumed(store, each) and tip.conversation in (None, each.id)), None)
    branch = tree.path(session.head)
    ids = [node.id for node in branch]
    if _stubs_digest(store, session) != (base.stubs if base else "") or (base and base.head not in (None, *ids)):
        return False
    held = {owner for _, owner in known_anchors(tree, tip.id)} | {call.id for call in tree.lineage(tip.id)}
    since = in_context(branch[ids.index(base.head) + 1 :] if base and base.head else branch)
    steps = {each for each in held if tree.get(each).kind in (*STEP_KINDS, "summary")}
    return steps <= set(ids) and all(node.id in held for node in since)


def _stubs_digest(store: Store, session: Session) -> str:
    branch = {node.id for node in store.nodes.path(session.head)}
    stubs = sorted((owner, key) for owner, key in store.rules.evicted(session.id) if owner in branch)
    return sha256(jsonio.dumps(stubs)).hexdigest()[:16] if stubs else ""


def _write(store: Store, session: Session, profile: Profile, form: SessionFormat, is_starting: bool) -> Saved:
    home = form.home(os.environ)
    files = _own_files(store, session, profile, form, home)
    has_worked = session.tip is not None and session.agent == profile.name
    if not files and (has_worked or not (is_starting or home.is_dir())):
        return Saved(False)  # It runs on another machine, or saves nothing.
    sample = next((records for records in map(_first_records, files[:_SAMPLES]) if form.knows(records)), None)
    if files and sample is None:
        return _only_spliced(profile, f"{files[0]} is in a format that this ctxproxy does not know")
    conversation = Conversation(session.cwd or session.workspace, [], session.model if has_worked else None)
    owned = list(_messages(store, session, profile, form, conversation.id))
    conversation.messages = [message for _, message in owned]
    path = form.path(home, conversation)
    if path is None:
        return _only_spliced(profile, "it is not known where it keeps this folder's sessions")
    content = b"".join(jsonio.dumps(record) + b"\n" for record in form.records(conversation, sample or []))
    answers = [[copies.answer_key(block), owner] for owner, message in owned for block in _said(message)]
    ending = takewhile(lambda each: isinstance(each, Typed), conversation.messages[::-1])
    texts = [part for each in ending if isinstance(each, Typed) for part in each.parts if isinstance(part, str)]
    notes = [copies.answer_key(Block("user", "text", text=text)) for text in texts]
    state = session.head, session.tip, store.nodes.newest_seq(), _stubs_digest(store, session), answers, notes
    copy = Copy(conversation.id, session.id, profile.name, str(path), len(content), *state)
    # First, so that no agent can resume a copy that the proxy would not know.
    store.copies.add(copy)
    try:
        _create(path, content)
        form.register(path, conversation, sample or [])
    except OSError:
        path.unlink(missing_ok=True)
        store.copies.delete(copy.id)
        raise
    return Saved(True, copy, f"{profile.title}'s latest saved session is now this branch, also without ctxproxy.")


def _only_spliced(profile: Profile, reason: str) -> Saved:
    return Saved(
        False,
        remark=f"No session was saved for {profile.title}, since {reason}. It gets this branch only through ctxproxy.",
    )


def _own_files(store: Store, session: Session, profile: Profile, form: SessionFormat, home: Path) -> list[Path]:
    """Newest first. Where the agent names its conversations, and has made this one itself, just that one's file."""
    files = list(home.glob(form.pattern))
    if session.conversation and session.agent == profile.name:
        return [each for each in files if session.conversation in each.name]
    return sorted(files, key=lambda each: -each.stat().st_mtime)


def _first_records(path: Path) -> list[Json]:
    records = []
    with path.open("rb") as lines:
        for line in islice(lines, _SAMPLE_LINES):
            with suppress(ValueError):
                records.append(jsonio.loads(line))
    return [each for each in records if isinstance(each, dict)]


def _create(path: Path, content: bytes) -> None:
    """It appears whole, and only its owner can read it. The agent's folders keep their modes."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    draft = path.with_name(f".{path.stem}.draft")
    try:
        draft.touch(0o600)
        draft.write_bytes(content)
        draft.rename(path)
    finally:
        draft.unlink(missing_ok=True)


def _messages(
    store: Store, session: Session, profile: Profile, form: SessionFormat, copy_id: str
) -> Iterator[tuple[str, Message | Block]]:
    """Each with its owner. Two answers in a row become one, since some agents would join them."""
    splicer = Splicer(store, DIALECTS[session.dialect], session, agent=profile.name, is_for_copy=True)
    relocate = relocation(store, session, session.head)
    blocks = [(each.owner, _relocated(each.block, relocate)) for each in splicer.through(session.head)]
    pieces = as_messages(splicer.speaker, profile.name, blocks, form.writer, partial(translated, toolbox=form.toolbox))
    last: tuple[str, Message | Block] = "", Typed([copies.opening(copy_id)], is_ours=True)
    for owner, piece in pieces:
        if isinstance(piece, Block) and piece.is_ours:
            piece = Typed([piece.text], is_ours=True)
        if isinstance(piece, Said) and isinstance(last[1], Said) and not last[1].calls:
            piece.texts[:0] = last[1].texts
        else:
            yield last
        if isinstance(piece, Said):
            piece.texts = ["\n\n".join(piece.texts)] if piece.texts else []
        last = owner, piece
    yield last
    if isinstance(end := last[1], Block) or (end.calls if isinstance(end, Said) else not end.is_ours):
        yield last[0], Said([_CLOSING])


def _relocated(block: Block, relocate: Callable[[str], str] | None) -> Block:
    """Without the proxy, nothing else would keep the model from following the history into another folder."""
    if block.kind != "call" or relocate is None:
        return block
    return replace(block, arguments=in_value(block.arguments, relocate))


def _said(message: Message | Block) -> list[Block]:
    if not isinstance(message, Said):
        return []
    return [*(Block("assistant", "text", text=text) for text in message.texts), *message.calls]
