"""The lines of an export file. A line refers to earlier ones by their place among their own kind, counted from 0."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

from ctxproxy.history.model import NodeKind
from ctxproxy.store.tables.spans import State

FORMAT, VERSION = "ctxproxy-session", 1
Reason = Literal["ignored", "too-large", "unreadable", "special", "worktree", "repository", "too-deep"]
REASONS = get_args(Reason)


@dataclass
class Header:
    format: str
    version: int


@dataclass
class Leaf:
    """Leaves, lists and objects are numbered together, as values."""

    json: Any


@dataclass
class List:
    """The list `after`, and one more value."""

    after: int | None
    item: int


@dataclass
class Object:
    fields: dict[str, int]


@dataclass
class Blob:
    encoding: Literal["utf-8", "base64"]
    data: str


@dataclass
class TreeEntry:
    name: str
    kind: Literal["file", "link", "dir", "skipped"]
    mode: int
    content: int | None
    """A blob, or for a folder a tree."""
    reason: Reason | None


@dataclass
class Tree:
    entries: list[TreeEntry]


@dataclass
class Call:
    dialect: str
    model: str | None
    url: str
    headers: dict[str, str]
    spliced: bool
    bodies: dict[Literal["sent", "sent_whole", "upstream", "upstream_whole", "response"], int]
    status: int | None
    error: str | None
    ended: float | None
    input_tokens: int | None
    cache_read_tokens: int | None
    cache_write_tokens: int | None
    output_tokens: int | None
    context_tokens: int | None
    snapshot: int | None
    no_snapshot: str | None
    changes_before: int
    commit: str | None


@dataclass
class Graft:
    node: int
    witness: int


@dataclass
class Node:
    kind: NodeKind
    agent: str
    time: float
    complete: bool
    turn: int
    step: int
    text: str | None
    parent: int | None
    sent_parent: int | None
    origin: int | None
    graft: Graft | None
    owners: list[int]
    """Of each anchor that the request adds to that of `sent_parent`."""
    call: Call | None


@dataclass
class Worker:
    frame: int
    step: int
    doubt: Literal["interrupted", "late"] | None
    evidence: dict[str, State] | None = None
    """What the agent had running when each path changed."""


@dataclass
class Change:
    before: int
    after: int
    workers: list[Worker]


@dataclass
class Substitution:
    node: int
    key: str
    text: str
    evicted: bool


@dataclass
class Output:
    node: int
    key: str
    kind: Literal["result", "image"]
    tool: str
    target: str
    subject: str
    same_as: int | None
    """Equal for outputs with equal text."""
    tokens: int
    measured: bool


@dataclass
class Session:
    """The last line."""

    agent: str
    dialect: str
    model: str | None
    head: int
    folders: list[str]


KINDS: dict[str, type] = {
    kind.__name__.lower(): kind
    for kind in (Header, Leaf, List, Object, Blob, Tree, Node, Change, Substitution, Output, Session)
}
