"""The lines of an export file. A line refers to earlier ones by their place among their own kind, counted from 0."""

from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, Struct

from ctxproxy.history.model import NodeKind
from ctxproxy.store.tables.spans import State

FORMAT, VERSION = "ctxproxy-session", 1
Reason = Literal["ignored", "too-large", "unreadable", "special", "worktree", "repository", "too-deep"]
REASONS = get_args(Reason)
_LARGEST = 10**11
"""Also a time that every platform can print."""
Count = Annotated[int, Meta(ge=0, le=_LARGEST)]
Time = Annotated[float, Meta(ge=0, le=_LARGEST)]


class Invalid(Exception):
    """What is wrong with a file."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Invalid(complaint)


class _Line(Struct, tag=str.lower):
    """Its `type` is the name of its class."""


class Header(_Line):
    format: str
    version: Count


class Leaf(_Line):
    """Leaves, lists and objects are numbered together, as values."""

    json: Any


class List(_Line):
    """The list `after`, and one more value."""

    after: Count | None
    item: Count


class Object(_Line):
    fields: dict[str, Count]


class Blob(_Line):
    encoding: Literal["utf-8", "base64"]
    data: str


class TreeEntry(Struct, frozen=True):
    name: str
    kind: Literal["file", "link", "dir", "skipped"]
    mode: Count
    content: Count | None
    """A blob, or for a folder a tree."""
    reason: Reason | None


class Tree(_Line):
    entries: list[TreeEntry]


class Call(Struct):
    dialect: str
    model: str | None
    url: str
    headers: dict[str, str]
    spliced: bool
    bodies: dict[Literal["sent", "sent_whole", "upstream", "upstream_whole", "response"], Count]
    status: Count | None
    error: str | None
    ended: Time | None
    input_tokens: Count | None
    cache_read_tokens: Count | None
    cache_write_tokens: Count | None
    output_tokens: Count | None
    context_tokens: Count | None
    snapshot: Count | None
    no_snapshot: str | None
    changes_before: Count
    commit: str | None


AS_IN_FRAME = (
    *("dialect", "spliced", "status", "error"),
    *("input_tokens", "cache_read_tokens", "cache_write_tokens", "output_tokens", "context_tokens"),
)
"""The fields of a `Call` that go from the frame, and back into one, unchanged."""


class Graft(Struct):
    node: Count
    witness: Count


class Node(_Line):
    kind: NodeKind
    agent: str
    time: Time
    complete: bool
    turn: Count
    step: Count
    text: str | None
    parent: Count | None
    sent_parent: Count | None
    origin: Count | None
    graft: Graft | None
    owners: list[Count]
    """Of each anchor that the request adds to that of `sent_parent`."""
    call: Call | None


class Owner(Struct):
    frame: Count
    step: Count
    doubt: Literal["interrupted", "late"] | None
    evidence: dict[str, State] | None = None
    """What the agent had running when each path changed."""


class Change(_Line):
    before: Count
    after: Count
    workers: list[Owner]


class Substitution(_Line):
    node: Count
    key: str
    text: str
    evicted: bool


class Output(_Line):
    node: Count
    key: str
    kind: Literal["result", "image"]
    tool: str
    target: str
    subject: str
    same_as: Count | None
    """Equal for outputs with equal text."""
    tokens: Count
    measured: bool


class Session(_Line):
    """The last line."""

    agent: str
    dialect: str
    model: str | None
    head: Count
    folders: list[str]


Value = Leaf | List | Object
Line = Header | Value | Blob | Tree | Node | Change | Substitution | Output | Session
