"""Splicing a call without parsing it, where it repeats the call before it under the same rules.

A shortcut is a guess. The call is still placed and spliced in full while the model thinks, and if that gives another
conversation, the response is withheld and the agent sends the call again.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ctxproxy import jsonio
from ctxproxy.actions.recording.call import Call
from ctxproxy.dialects import Block
from ctxproxy.jsonio import Json

SMALLEST_BODY = 48_000
"""Below this, parsing first costs too little to be worth a guess."""
_UNSETTLED_ITEMS = 3
"""Agents move their cache markers among the last few items."""
_CONVERSATION_HEADERS = ("x-claude-code-session-id", "x-claude-code-agent-id", "x-opencode-session-id", "thread-id")
_KEPT = 8
_SEPARATORS = re.compile(r"[\s,:]*")


@dataclass(frozen=True)
class Recipe:
    """The same change as a shortcut makes, for the parsed body."""

    name: str
    replaced: int
    items: list[Json]
    growth: int
    """How many blocks the splice added; negative where it cut."""

    def applied(self, sent: Json, live: list[Block], chosen: list[Block]) -> Json | None:
        """None unless the splice has again chosen every later block, and as many earlier ones."""
        rest = sent[self.name][self.replaced :]
        later = {id(item) for item in rest}
        count = sum(id(block.item) in later for block in live)
        if not count or len(chosen) - len(live) != self.growth or chosen[-count:] != live[-count:]:
            return None
        return {**sent, self.name: [*self.items, *rest]}


@dataclass(frozen=True)
class Guess:
    """What a shortcut has sent upstream."""

    body: bytes
    recipe: Recipe | None


@dataclass(frozen=True)
class Shortcut:
    stamp: bytes
    cues: Sequence[bytes]
    """Text that the agent's profile may have to scrub."""
    known_cues: int
    """How often they occur outside the messages, as in a tool's description."""
    opening: bytes
    """What the next request must hold: the settled start of the message list, or the id of the last response."""
    cut: int = 0
    """How many bytes of the opening `replacement` stands for."""
    replacement: bytes = b""
    recipe: Recipe | None = None

    def applied(self, content: bytes) -> bytes | None:
        start = content.find(self.opening[:200])
        if start < 0 or not content.startswith(self.opening, start):
            return None
        if _count(self.cues, content, start, start + len(self.opening)) > self.known_cues:
            return None
        view = memoryview(content)
        return b"".join((view[:start], self.replacement, view[start + self.cut :])) if self.cut else content


class Shortcuts:
    """One for each of the latest conversations behind a proxy."""

    def __init__(self) -> None:
        self._known: dict[tuple[str | None, ...], Shortcut] = {}

    def take(self, call: Call, content: bytes, stamp: bytes) -> Guess | None:
        """Its body is the same object where the agent's own bytes go. A shortcut serves once."""
        shortcut = self._known.get(_key(call))
        body = shortcut.applied(content) if shortcut and shortcut.stamp == stamp else None
        if shortcut is None or body is None:
            return None
        self._known.pop(_key(call), None)
        return Guess(body, shortcut.recipe)

    def keep(self, call: Call, shortcut: Shortcut | None) -> None:
        self._known.pop(_key(call), None)
        if shortcut:
            self._known = {**dict(list(self._known.items())[-_KEPT:]), _key(call): shortcut}


def for_chained(response_id: str, stamp: bytes, cues: Sequence[bytes]) -> Shortcut:
    """The server holds the history as it should be, so what is chained to this response may pass."""
    return Shortcut(stamp, cues, 0, f'_id":"{response_id}"'.encode())


def for_whole(
    content: bytes, sent: Json, upstream: Json, growth: int, stamp: bytes, cues: Sequence[bytes]
) -> Shortcut | None:
    """None unless the two bodies differ only in the first items of their message list."""
    name = next((key for key in ("messages", "input", "contents") if isinstance(sent.get(key), list)), None)
    if len(content) < SMALLEST_BODY or name is None or {**upstream, name: None} != {**sent, name: None}:
        return None
    items, spliced = sent[name], upstream[name]
    pairs = zip(reversed(items), reversed(spliced), strict=False)
    shared = next((at for at, (ours, theirs) in enumerate(pairs) if ours is not theirs), min(len(items), len(spliced)))
    start, *item_starts, end = _offsets(content, name)
    if not shared or len(item_starts) != len(items):
        return None
    changed = len(items) - shared
    settled = item_starts[max(changed, len(items) - _UNSETTLED_ITEMS)]
    if settled - start < SMALLEST_BODY // 4:
        return None
    opening, known_cues = content[start:settled], _count(cues, content, start, end)
    if upstream is sent:
        return Shortcut(stamp, cues, known_cues, opening)
    replacement = b"".join(
        [content[start : item_starts[0]], *(jsonio.dumps(item) + b"," for item in spliced[:-shared])]
    )
    recipe = Recipe(name, changed, spliced[:-shared], growth)
    return Shortcut(stamp, cues, known_cues, opening, item_starts[changed] - start, replacement, recipe)


def _offsets(content: bytes, name: str) -> Iterator[int]:
    """Of a top-level key, of each item in its list, and of that list's end."""
    # Latin-1 makes each byte one character, and leaves JSON's structure as it is.
    text, decode = content.decode("latin-1"), json.JSONDecoder(strict=False).raw_decode

    def next_value(at: int) -> int:
        return _SEPARATORS.match(text, at).end()  # type: ignore[union-attr]

    at = next_value(text.index("{") + 1)
    key, after = decode(text, at)
    while key != name:
        at = next_value(decode(text, next_value(after))[1])
        key, after = decode(text, at)
    yield at
    at = next_value(next_value(after) + 1)
    while text[at] != "]":
        yield at
        at = next_value(decode(text, at)[1])
    yield at


def _count(cues: Sequence[bytes], content: bytes, start: int, end: int) -> int:
    """Outside the range."""
    return sum(content.count(cue, 0, start) + content.count(cue, end) for cue in cues)


def _key(call: Call) -> tuple[str | None, ...]:
    return call.client.id, call.url, *map(call.headers.get, _CONVERSATION_HEADERS)
