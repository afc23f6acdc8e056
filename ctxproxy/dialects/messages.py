"""The message model: what a conversation says, whichever API carried it.

Each dialect reads requests and answers into a list of blocks. Code outside the dialects reads a block's neutral fields.
Its `item` and `part` lead back to the wire, so that within one API an unchanged block goes upstream as it came.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from ctxproxy.jsonio import Json

Role = Literal["user", "assistant", "system"]
BlockKind = Literal["preamble", "text", "thinking", "call", "result", "media", "summary", "other"]


@dataclass(frozen=True, slots=True)
class Image:
    """An image, or another attachment such as a PDF. It is inline, at a URL, or held by the provider."""

    media_type: str = ""
    """Empty where the API does not say."""
    data: str = ""
    """Base64, in the standard alphabet."""
    url: str = ""
    file_id: str = ""
    is_picture: bool = field(default=False, compare=False)
    """The API marked it as an image. For one at a URL, nothing else tells."""

    @classmethod
    def at(cls, url: str, file_id: str = "") -> "Image":
        """A base64 `data:` URL makes an inline image."""
        head, _, data = url.partition(",")
        if head.startswith("data:") and head.endswith(";base64"):
            return cls(head.removeprefix("data:").partition(";")[0], data)
        return cls(url=url, file_id=file_id)


@dataclass(slots=True, eq=False)
class Block:
    """The smallest piece of a conversation that can be kept or cut. Every item yields at least one, even if empty.

    | kind       | fields                                           |
    | `text`     | `text`                                           |
    | `media`    | `images`, with one entry                         |
    | `thinking` | `text`, empty if the provider hides it           |
    | `call`     | `call_id`, `name`, `arguments`                   |
    | `result`   | `call_id`, `name`, `text`, `images`, `is_error`  |

    `preamble` is the system prompt and tool definitions, where an API puts them at the head of the item list.
    `summary` is an API's own compaction item. `other` is all else, such as tools that the server runs, and its
    `name` is the API's own word for it.
    """

    role: Role
    """Who supplied it. Tool results are the user's."""
    kind: BlockKind
    item: Json = field(default_factory=dict)
    """The entry of the message list that holds it. Blocks of one item share the object, which is never mutated."""
    part: Any = None
    """The dialect's own handle on this piece of `item`."""
    text: str = ""
    call_id: str = ""
    """Pairs a call with its result. Empty where the API gave none; they then pair by name and order."""
    name: str = ""
    """A call's tool, a result's where the wire says, and what an `other` block is."""
    arguments: Any = None
    """A call's input: parsed JSON, or the raw string where the tool takes free text."""
    images: tuple[Image, ...] = ()
    is_error: bool = False
    """The result is marked as a failure. OpenAI's function results have no such mark."""
    item_id: str = ""
    key: str = field(default="", init=False)
    """Its fingerprint, once that has been worked out. A changed copy starts without."""
    stub: "Block | None" = field(default=None, init=False, repr=False)
    """The copy with other text that the splice last made of it."""

    @property
    def is_ours(self) -> bool:
        """The proxy wrote it: a note, or the result of an interrupted call."""
        return bool(self.part and self.part.ours)

    @property
    def is_neutral(self) -> bool:
        """It has no wire form, so a dialect's `writer` has to give it one before `join`."""
        return self.part is None

    def neutral(self) -> "Block":
        return replace(self, item={}, part=None)


def results_by_call(calls: Sequence[Block], results: Sequence[Block]) -> dict[Block, Block]:
    """Pairs by id, and by name and order where either side has no id. A call with no result is left out."""
    by_id: dict[str, list[Block]] = {}
    for result in reversed(results):
        by_id.setdefault(result.call_id, []).append(result)
    found = {call: waiting.pop() for call in calls if call.call_id and (waiting := by_id.get(call.call_id))}
    if len(found) < min(len(calls), len(results)):
        taken = set(found.values())
        rest = [result for result in results if result not in taken]
        for call in calls:
            if call not in found and (named := next((each for each in rest if _same_name(call, each)), None)):
                found[call] = named
                rest.remove(named)
    return found


def _same_name(call: Block, result: Block) -> bool:
    return not (call.call_id and result.call_id) and result.name in ("", call.name)
