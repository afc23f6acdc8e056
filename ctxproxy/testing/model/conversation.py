"""A request and its answer, with the wire format taken away."""

from dataclasses import dataclass, field
from typing import Literal

from ctxproxy.jsonio import Json
from ctxproxy.testing.model.intents import ToolCall


@dataclass(frozen=True)
class Entry:
    kind: Literal["system", "user", "model", "result"]
    text: str


@dataclass(frozen=True)
class Tool:
    name: str
    schema: Json
    namespace: str | None = None
    free_form: bool = False


@dataclass
class Conversation:
    system: str
    entries: list[Entry]
    tools: dict[str, Tool]
    answer_schema: Json | None = None
    purpose: Literal["probe", "summary", "aside"] | None = None
    """Set when the wire format itself says that this is no step of a conversation."""

    def texts(self, kind: str) -> list[str]:
        return [entry.text for entry in self.entries if entry.kind == kind]

    @property
    def text(self) -> str:
        return "\n".join(entry.text for entry in self.entries)

    @property
    def last_user_text(self) -> str:
        """Empty once the model has answered it."""
        newest = next((entry for entry in reversed(self.entries) if entry.kind in ("user", "model")), None)
        return newest.text if newest and newest.kind == "user" else ""


@dataclass
class Answer:
    text: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    thinking: str = ""
    input_tokens: int | None = None
    """Reported in place of the real figure."""
    completes: bool = True
    """An answer that breaks off cannot be chained to."""
    may_break_off: bool = False
