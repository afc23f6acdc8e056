"""Writing a branch as a new saved session of an agent."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from itertools import islice, takewhile
from pathlib import Path

from ctxproxy import jsonio
from ctxproxy.agents import Profile
from ctxproxy.agents.sessions.base import Conversation, SessionFormat
from ctxproxy.agents.toolbox import translated
from ctxproxy.dialects import DIALECTS, Block
from ctxproxy.dialects.rewriting.strings import in_value
from ctxproxy.dialects.writing import Message, Said, Typed
from ctxproxy.history.handover import copies
from ctxproxy.history.handover.messages import as_messages
from ctxproxy.history.model import Copy, Session
from ctxproxy.history.splice import Splicer
from ctxproxy.jsonio import Json
from ctxproxy.lookup.forks import relocation
from ctxproxy.store import Store

_SAMPLES, _SAMPLE_LINES = 5, 200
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


def stubs_digest(store: Store, session: Session) -> str:
    branch = {node.id for node in store.nodes.path(session.head)}
    stubs = sorted((owner, key) for owner, key in store.rules.evicted(session.id) if owner in branch)
    return sha256(jsonio.dumps(stubs)).hexdigest()[:16] if stubs else ""


def write_copy(store: Store, session: Session, profile: Profile, form: SessionFormat, is_starting: bool) -> Saved:
    home = form.home(os.environ)
    files = _own_files(store, session, profile, form, home)
    has_worked = session.tip is not None and session.agent == profile.name
    if not files and (has_worked or not (is_starting or home.is_dir())):
        return Saved(False)  # It runs on another machine, or saves nothing.
    sample = next((records for records in map(_first_records, files[:_SAMPLES]) if form.knows(records)), None)
    if files and sample is None:
        return only_spliced(profile, f"{files[0]} is in a format that this ctxproxy does not know")
    conversation = Conversation(session.cwd or session.workspace, [], session.model if has_worked else None)
    owned = list(_messages(store, session, profile, form, conversation.id))
    conversation.messages = [message for _, message in owned]
    path = form.path(home, conversation)
    if path is None:
        return only_spliced(profile, "it is not known where it keeps this folder's sessions")
    content = b"".join(jsonio.dumps(record) + b"\n" for record in form.records(conversation, sample or []))
    answers = [[copies.answer_key(block), owner] for owner, message in owned for block in _said(message)]
    ending = takewhile(lambda each: isinstance(each, Typed), conversation.messages[::-1])
    texts = [part for each in ending if isinstance(each, Typed) for part in each.parts if isinstance(part, str)]
    notes = [copies.answer_key(Block("user", "text", text=text)) for text in texts]
    state = session.head, session.tip, store.nodes.newest_seq(), stubs_digest(store, session), answers, notes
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


def only_spliced(profile: Profile, reason: str) -> Saved:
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
