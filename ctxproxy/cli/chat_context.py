"""What differs for a command that was typed in an agent's chat. It runs in one of the proxy's threads."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from io import StringIO
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ctxproxy.project import Project


@dataclass
class ChatContext:
    project: "Project"
    session: str
    """The id of the conversation's session, which is the default for `--session`."""
    confirmed: str | None = None
    """The fingerprint of the plan to which the person has just said yes."""
    output: StringIO = field(default_factory=StringIO)


class NeedsAnswer(Exception):
    """Ends a command at its question. After a yes, the chat runs the command again with `confirmed` set."""

    def __init__(self, question: str, fingerprint: str) -> None:
        self.question, self.fingerprint = question, fingerprint


current: ContextVar[ChatContext | None] = ContextVar("chat", default=None)
