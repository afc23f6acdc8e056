"""What each wire API has to provide."""

import re
import secrets
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ctxproxy import jsonio
from ctxproxy.jsonio import Json
from ctxproxy.testing.model.conversation import Answer, Conversation
from ctxproxy.testing.model.intents import ToolCall
from ctxproxy.testing.model.tokens import PromptCache, Usage


class Rejected(Exception):
    def __init__(self, message: str, status: int = 400, code: str | None = None) -> None:
        super().__init__(message)
        self.message, self.status, self.code = message, status, code


@dataclass
class Request:
    path: str
    query: dict[str, str]
    headers: dict[str, str]
    raw: bytes
    socket: str | None = None
    """Names the WebSocket that it came over."""
    body: Json = field(default_factory=dict)


@dataclass
class Reply:
    chunks: list[bytes]
    content_type: str = "application/json"
    status: int = 200
    held_back: int = 0
    """How many chunks come after the point where a gate waits or a cut falls."""
    usage: Usage = field(default_factory=lambda: Usage(0))
    headers: dict[str, str] = field(default_factory=dict)
    id: str = ""
    """The name by which a client interrupts it."""
    stop_after: Callable[[int], bytes] | None = None
    """The chunk that ends it early, given how many were sent."""

    @classmethod
    def whole(cls, body: Any, usage: Usage | None = None) -> "Reply":
        data = jsonio.dumps(body)
        middle = len(data) // 2
        length = {"content-length": str(len(data))}
        return cls([data[:middle], data[middle:]], held_back=1, usage=usage or Usage(0), headers=length)


@dataclass
class Memory:
    """What a provider keeps between calls."""

    cache: PromptCache = field(default_factory=PromptCache)
    histories: dict[str, Any] = field(default_factory=dict)
    stored_items: dict[str, Json] = field(default_factory=dict)
    followers: dict[str, str] = field(default_factory=dict)
    """For the id of each reasoning item, the id of the item that came next."""


class Exchange(ABC):
    """One request and its reply. The methods are called in the order in which they stand."""

    api: ClassVar[str]
    paths: ClassVar[re.Pattern[str]]
    max_bytes: ClassVar[int]

    def __init__(self, request: Request, memory: Memory) -> None:
        self.request, self.memory = request, memory
        self.dropped_thinking = 0

    @abstractmethod
    def read(self) -> Conversation:
        """Adds the history that the server holds, or raises Rejected where it holds none."""

    @abstractmethod
    def check(self) -> None:
        """Raises Rejected for what the real API refuses."""

    @abstractmethod
    def reply(self, answer: Answer) -> Reply: ...

    @abstractmethod
    def error(self, error: Rejected) -> Json: ...


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(12)


def halves(text: str) -> list[str]:
    middle = (len(text) + 1) // 2
    return [text[:middle], text[middle:]]


def json_text(value: Any) -> str:
    return jsonio.decode(jsonio.dumps(value))


def arguments_text(call: ToolCall) -> str:
    return call.arguments if isinstance(call.arguments, str) else json_text(call.arguments)


def named_event(event: Json) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (event["type"].encode(), jsonio.dumps(event))


def data_event(event: Json, line_end: bytes = b"\n") -> bytes:
    return b"data: " + jsonio.dumps(event) + line_end * 2


def plain_text(content: Any) -> str:
    """The text of a string, or of a list of parts."""
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if "text" in part)
    return content if isinstance(content, str) else "" if content is None else json_text(content)
