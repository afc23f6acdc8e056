"""Knowing a copy again when an agent resumes it.

A copy is a branch, written as a new saved session of an agent. It lacks thinking and reminders, so through the proxy
it is cut out whole, and the branch comes from the store in its place.
"""

import re
from dataclasses import dataclass
from hashlib import blake2b

from ctxproxy import jsonio
from ctxproxy.agents.sessions.base import OPENING
from ctxproxy.dialects import Block
from ctxproxy.history.matching import Arrival
from ctxproxy.history.model import Copy
from ctxproxy.history.records import Records

_OPENING = re.compile(re.escape(OPENING) + r"([0-9a-f-]{36})\.\]")
_OPENING_BLOCKS = 40
"""An agent puts its own context in front."""


@dataclass(frozen=True)
class Resumed:
    copy: Copy
    anchors: int
    """How many at the start of the request are the copy's."""
    step: str | None
    """The last one that the agent still holds of it."""
    is_whole: bool


def opening(copy_id: str) -> str:
    return f"{OPENING}{copy_id}.]"


def answer_key(block: Block) -> str:
    """An agent may give a call another id."""
    return blake2b(jsonio.encode(block.name if block.kind == "call" else block.text.strip()), digest_size=4).hexdigest()


def resumed_copy(records: Records, arrival: Arrival) -> Resumed | None:
    reading = arrival.reading
    texts = (block.text for block in reading.blocks[:_OPENING_BLOCKS] if block.role == "user" and block.kind == "text")
    named = next((found[1] for text in texts if (found := _OPENING.match(text))), None)
    copy = records.copies.find(named or arrival.identity.conversation)
    if copy is None or records.sessions.get(copy.session).workspace != arrival.workspace:
        return None
    # Prompts are not compared, since agents join and wrap them. The agent's own rewind cuts at one.
    anchors, matched = 1 if named else 0, 0
    for at, anchor in enumerate(reading.anchors if named else ()):
        if anchor.kind == "said":
            if matched == len(copy.answers) or answer_key(reading.blocks[anchor.index]) != copy.answers[matched][0]:
                break
            anchors, matched = at + 1, matched + 1
        elif at == anchors and (anchor.kind == "result" or answer_key(reading.blocks[anchor.index]) in copy.notes):
            anchors += 1
    step = copy.answers[matched - 1][1] if matched else None
    return Resumed(copy, anchors, step or None, matched == len(copy.answers))
