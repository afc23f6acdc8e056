"""Splicing a call without parsing it, where it repeats the call before it under the same rules.

A shortcut is a guess. The call is still placed and spliced in full while the model thinks, and if that gives another
conversation, the response is withheld and the agent sends the call again.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ctxproxy import jsonio
from ctxproxy.dialects import Block
from ctxproxy.jsonio import Json
from ctxproxy.recording.call import Call
from ctxproxy.recording.parsing import SMALLEST_BODY, Parsed

_UNSETTLED_ITEMS = 3
"""Agents move their cache markers among the last few items."""
_CONVERSATION_HEADERS = ("x-claude-code-session-id", "x-claude-code-agent-id", "x-opencode-session-id", "thread-id")
_KEPT = 8


@dataclass(frozen=True)
class Recipe:
    """The same change as a shortcut makes, for the parsed body."""

    name: str
    replaced: int
    items: list[Json]
    growth: int
    """How many blocks the splice added; negative where it cut."""

    def applied(self, sent: Json) -> Json:
        return {**sent, self.name: [*self.items, *sent[self.name][self.replaced :]]}

    def fits(self, sent: Json, live: list[Block], chosen: list[Block]) -> bool:
        """Whether the splice has again chosen every later block, and as many earlier ones."""
        later = {id(item) for item in sent[self.name][self.replaced :]}
        count = sum(id(block.item) in later for block in live)
        return count > 0 and len(chosen) - len(live) == self.growth and chosen[-count:] == live[-count:]


@dataclass(frozen=True)
class Guess:
    """What a shortcut has sent upstream."""

    body: bytes
    recipe: Recipe | None
    """None where the agent's own bytes go."""


@dataclass(frozen=True)
class Shortcut:
    stamp: bytes
    cues: Sequence[bytes]
    """Text that the agent's profile may have to scrub."""
    known_cues: int
    """How often they occur outside the messages, as in a tool's description."""
    opening: bytes | memoryview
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
        return b"".join((view[:start], self.replacement, view[start + self.cut :])) if self.recipe else content


class Shortcuts:
    """One for each of the latest conversations behind a proxy."""

    def __init__(self) -> None:
        self._known: dict[tuple[str | None, ...], Shortcut] = {}

    def take(self, call: Call, content: bytes, stamp: bytes) -> Guess | None:
        """A shortcut serves once."""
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


def for_whole(parsed: Parsed, upstream: Json, growth: int, stamp: bytes, cues: Sequence[bytes]) -> Shortcut | None:
    """None unless the two bodies differ only in the first items of their message list."""
    content, sent = parsed.content, parsed.body
    layout = parsed.layout if len(content) >= SMALLEST_BODY else None
    if layout is None or len(layout.path) > 1:
        return None
    (name,), start, starts = layout.path, layout.key, layout.starts
    if {**upstream, name: None} != {**sent, name: None}:
        return None
    items, spliced = sent[name], upstream[name]
    pairs = zip(reversed(items), reversed(spliced), strict=False)
    shared = next((at for at, (ours, theirs) in enumerate(pairs) if ours is not theirs), min(len(items), len(spliced)))
    if not shared:
        return None
    changed = len(items) - shared
    settled = starts[max(changed, len(items) - _UNSETTLED_ITEMS)]
    if settled - start < SMALLEST_BODY // 4:
        return None
    opening, known_cues = memoryview(content)[start:settled], _count(cues, content, start, layout.end)
    if upstream is sent:
        return Shortcut(stamp, cues, known_cues, opening)
    replacement = b"".join([content[start : starts[0]], *(jsonio.dumps(item) + b"," for item in spliced[:-shared])])
    recipe = Recipe(name, changed, spliced[:-shared], growth)
    return Shortcut(stamp, cues, known_cues, opening, starts[changed] - start, replacement, recipe)


def _count(cues: Sequence[bytes], content: bytes, start: int, end: int) -> int:
    """Outside the range."""
    return sum(content.count(cue, 0, start) + content.count(cue, end) for cue in cues)


def _key(call: Call) -> tuple[str | None, ...]:
    return call.client.id, call.url, *map(call.headers.get, _CONVERSATION_HEADERS)
