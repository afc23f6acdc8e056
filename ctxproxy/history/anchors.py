"""Anchors: the blocks of a request that come back recognisably in every later one.

Agents move cache markers, drop thinking, blank old results and add reminders. They leave alone a prompt's text, the
model's text and the ids of calls, so only those make up a fingerprint.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b
from typing import Literal

from ctxproxy import jsonio
from ctxproxy.agents import Profile, Voice
from ctxproxy.dialects import Block
from ctxproxy.jsonio import shared_start

AnchorKind = Literal["prompt", "notice", "summary", "said", "result"]
IMAGE_PROMPT = "[image]"


@dataclass(slots=True)
class Anchor:
    index: int
    """Of its block."""
    kind: AnchorKind
    key: str


class Reading:
    """A message list as one agent means it."""

    def __init__(self, blocks: Sequence[Block], profile: Profile, earlier: "Reading | None" = None) -> None:
        """What was worked out for the blocks that `earlier` starts with too is not worked out again."""
        self.profile = profile
        self.preamble = profile.preamble(blocks)
        apart = set(self.preamble)
        self.blocks = [block for block in blocks if block not in apart] if apart else list(blocks)
        self.voices: list[Voice | None] = []
        self.anchors: list[Anchor] = []
        self._chains: list[str] = []
        if earlier and earlier.profile is profile:
            shared = shared_start(earlier.blocks, self.blocks)
            self.voices = earlier.voices[:shared]
            self.anchors = earlier.anchors[: bisect_left(earlier.anchors, shared, key=lambda anchor: anchor.index)]
            self._chains = earlier._chains[: len(self.anchors) + 1]
        start = len(self.voices)
        previous, voice = (self.blocks[start - 1], self.voices[-1]) if start else (None, None)
        for index, block in enumerate(self.blocks[start:], start):
            if block.kind == "summary":
                # Behind earlier answers it replaces nothing in this list: the client has kept the whole history.
                voice = None if any(anchor.kind == "said" for anchor in self.anchors) else "summary"
            elif block.role == "assistant" or block.kind == "result":
                voice = None
            else:
                voice = "prompt" if self._is_bare_image(index) else profile.voice(block, previous, voice)
            self.voices.append(voice)
            if kind := _anchor_kind(block, voice):
                self.anchors.append(Anchor(index, kind, key_of(block)))
            previous = block

    @property
    def prompts(self) -> set[Block]:
        return {self.blocks[anchor.index] for anchor in self.anchors if anchor.kind == "prompt"}

    def chains(self) -> list[str]:
        """The fingerprint of the first n anchors, for every n from 0. It is chained, since "Done." repeats."""
        known = max(len(self._chains) - 1, 0)
        running = blake2b("".join([anchor.key for anchor in self.anchors[:known]]).encode(), digest_size=10)
        chains = [*self._chains[:known], running.hexdigest()]
        for anchor in self.anchors[known:]:
            running.update(anchor.key.encode())
            chains.append(running.hexdigest())
        self._chains = chains
        return chains

    def typed(self, anchors: Sequence[Anchor]) -> str:
        prompts = (self.blocks[anchor.index] for anchor in anchors if anchor.kind == "prompt")
        return "\n".join(self.profile.typed(block.text) or IMAGE_PROMPT for block in prompts)

    def _is_bare_image(self, index: int) -> bool:
        block = self.blocks[index]
        if block.kind != "media" or block.role != "user" or (index and self.blocks[index - 1].role != "assistant"):
            return False
        following = index + 1
        while following < len(self.blocks) and self.blocks[following].role != "assistant":
            if self.blocks[following].item is not block.item:
                break
            if self.blocks[following].kind != "media":
                return False
            following += 1
        return True


def key_of(block: Block) -> str:
    """Starts with `i` where it rests on an id that the API gave."""
    block.key = block.key or _key(block)
    return block.key


def _key(block: Block) -> str:
    if block.kind in ("call", "result") and block.call_id:
        return "i" + _digest(block.kind, block.call_id)
    if block.kind == "call":
        return "c" + _digest(block.name, jsonio.decode(jsonio.dumps(block.arguments, sort_keys=True)))
    if block.kind == "result":
        return "r" + _digest(block.name)
    if block.kind == "summary":
        return "s" + _digest(block.item_id, str(block.item.get("encrypted_content") or block.part.value.get("content")))
    if block.role == "assistant":
        return "a" + _digest(block.text.strip())
    # An id tells a dropped "continue" from a kept one when compaction has taken all that lay between them.
    return "u" + _digest(block.item_id, IMAGE_PROMPT if block.kind == "media" else block.text.strip())


def said_keys(answer: Sequence[Block]) -> list[str]:
    return [key_of(block) for block in answer if _anchor_kind(block, None) == "said"]


def _anchor_kind(block: Block, voice: Voice | None) -> AnchorKind | None:
    if voice == "prompt" or voice == "notice" or voice == "summary":
        return voice
    if block.kind == "result":
        return "result"
    if block.kind == "call" or (block.role == "assistant" and block.kind == "text" and block.text.strip()):
        return "said"
    return None


def _digest(*texts: str) -> str:
    return blake2b(jsonio.encode("\0".join(texts)), digest_size=6).hexdigest()
