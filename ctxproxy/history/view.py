"""A view is all that operations can change about a session. Each operation stores the view before and after it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")

# The keys of stubs that stand for more than the text of one block.
ANSWER = "answer"
"""The step is forgotten: its answer and the results of its calls are cut out."""
PROMPT = "prompt"
"""The prompt of a forgotten step is cut out too."""
MEDIA = "media"
"""The step's own images and documents. Followed by a result's key: those in that result."""


@dataclass(frozen=True, slots=True)
class Stub:
    """Text that goes upstream in place of one block."""

    owner: str
    """The step that the block belongs to."""
    key: str
    text: str
    saved: int
    """Tokens."""


@dataclass(frozen=True, slots=True)
class Reverted:
    """A path that `rewind --only files` put back, though the steps that changed it are still in the conversation."""

    path: str
    point: str | None
    """It became as it was after this node."""
    mark: int
    """The workspace's first span after this one is the rewind's own."""


@dataclass(frozen=True, slots=True)
class RevertedStep:
    """What one step did to one path, which `revert` has taken back. The path `.git` stands for the repository."""

    step: str
    path: str


@dataclass(frozen=True, slots=True)
class View:
    head: str | None
    """The end of the current branch. Notes for the model are nodes on it."""
    stubs: frozenset[Stub] = frozenset()
    reverted: frozenset[Reverted] = frozenset()
    undone: frozenset[str] = frozenset()
    """The ids of the operations that have been taken back."""
    unsigned_through: int = 0
    """An edit has voided the thinking signatures of the nodes up to this `seq`."""
    reverted_steps: frozenset[RevertedStep] = frozenset()


def forgotten(stubbed: Iterable[tuple[str, str]], part: str = ANSWER) -> set[str]:
    """The steps that have lost this part, given the owner and key of each stub."""
    return {owner for owner, key in stubbed if key == part}


def with_difference(present: frozenset[T], old: frozenset[T], new: frozenset[T]) -> frozenset[T]:
    """`present`, changed as `old` was changed to give `new`."""
    return (present - (old - new)) | (new - old)
