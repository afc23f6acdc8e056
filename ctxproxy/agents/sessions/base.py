"""What each agent's format provides."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import ClassVar
from uuid import uuid4

from ctxproxy.agents.toolbox import Toolbox
from ctxproxy.dialects import Block
from ctxproxy.dialects.writing import Message, Writer
from ctxproxy.jsonio import Json

OPENING = "[ctxproxy restored this conversation, as "
"""The first message starts so, and goes on with the conversation's id."""


@dataclass
class Conversation:
    """It starts with a message of ours, by which the proxy knows it again."""

    folder: str
    """Where the agent is started."""
    messages: Sequence[Message | Block]
    """A block is a summary that only this agent's provider can read."""
    model: str | None = None
    """The one that this agent last used in it."""
    id: str = field(default_factory=lambda: str(uuid4()))
    time: datetime = field(default_factory=lambda: datetime.now(UTC))

    @property
    def timestamp(self) -> str:
        return self.time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class SessionFormat(ABC):
    """One file for a session, with a JSON record on each line."""

    writer: ClassVar[Writer]
    """Tells which attachments the format holds."""
    toolbox: ClassVar[Toolbox] = {}
    pattern: ClassVar[str]
    """Finds the sessions in `home`."""

    @abstractmethod
    def home(self, environ: Mapping[str, str]) -> Path: ...

    @abstractmethod
    def knows(self, records: Sequence[Json]) -> bool:
        """Whether the first records of one of the agent's own files are in the format that `records` writes."""

    @abstractmethod
    def path(self, home: Path, conversation: Conversation) -> Path | None:
        """Where the agent would look for it. None if that is not known."""

    @abstractmethod
    def records(self, conversation: Conversation, sample: Sequence[Json]) -> list[Json]:
        """`sample` is what `knows` accepted, or empty if the agent has saved nothing yet."""

    def register(self, path: Path, conversation: Conversation, sample: Sequence[Json]) -> None:
        """Adds a written session to the agent's index, if it has one. Raises OSError where that fails."""
        return

    def unregister(self, path: Path, conversation_id: str) -> None:
        return


def folder_from(environ: Mapping[str, str], variable: str, default: str) -> Path:
    """`default` lies in the user's home."""
    return Path(environ.get(variable) or Path(environ.get("HOME") or Path.home(), default)).expanduser().absolute()
