"""Going through the requests of a conversation in order, at a cost that follows what each one adds.

Every request repeats the one before it. Here that part is the same Python objects each time, so that it is neither
parsed nor hashed again, and comparing two requests only compares pointers. Do not mutate what you get.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from ctxproxy.store.contents import Contents, Digests, chain_digest
from ctxproxy.store.database import Database

T = TypeVar("T")


def shared_length(first: list[Any], second: list[Any]) -> int:
    """How many items two lists start with in common. It may say less, but at most doubles what is left."""
    length, gap = min(len(first), len(second)), 0
    while gap < length and first[: length - gap] != second[: length - gap]:
        gap = 2 * gap or 1
    return max(length - gap, 0)


class LinkedLists:
    """Builds lists from numbered links. `link` gives the number of the link before, and the item."""

    def __init__(self, link: Callable[[int], tuple[int | None, Any]]) -> None:
        self._link = link
        self._earlier: list[tuple[dict[int, int], list[Any]]] = []
        self._current: list[tuple[dict[int, int], list[Any]]] = []
        """For each list: its length at each link, and its items."""

    def next_value(self) -> None:
        """Forgets all but the lists of the value that was just built."""
        self._earlier, self._current = self._current, []

    def ending_at(self, last: int) -> list[Any]:
        new: list[tuple[int, Any]] = []
        at: int | None = last
        while at is not None and not any(at in lengths for lengths, _ in self._earlier):
            before, item = self._link(at)
            new.append((at, item))
            at = before
        lengths, items = next((each for each in self._earlier if at in each[0]), ({}, []))
        while at is not None and len(items) > lengths[at]:
            lengths.popitem()
            items.pop()
        for number, item in reversed(new):
            items.append(item)
            lengths[number] = len(items)
        self._current.append((lengths, items))
        return items.copy()


class Accumulator(Generic[T]):
    """Like `itertools.accumulate`, but it goes on from a list of the previous value that starts the same."""

    def __init__(self, step: Callable[[T, Any], T], initial: T) -> None:
        self._step, self._initial = step, initial
        self._earlier: list[tuple[list[Any], list[T]]] = []
        self._current: list[tuple[list[Any], list[T]]] = []

    def next_value(self) -> None:
        self._earlier, self._current = self._current, []

    def over(self, items: list[Any]) -> list[T]:
        # By identity, since 1, 1.0 and True are equal.
        old, totals = next((each for each in self._earlier if each[0][0] is items[0]), ([], [self._initial]))
        known = shared_length(old, items)
        totals = totals[: known + 1]
        for item in items[known:]:
            totals.append(self._step(totals[-1], item))
        self._current.append((items, totals))
        return totals


class Series(Contents):
    """`Contents` for one request after another. Keep it no longer than one export or import."""

    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._read = LinkedLists(self._chain_link)
        self._digests = Accumulator(chain_digest, b"l")

    def read(self, content_id: int | None) -> Any:
        self._read.next_value()
        return None if content_id is None else self.get(content_id)

    def write(self, value: Any) -> int:
        self._digests.next_value()
        return self.put(value)

    def _put_chain(self, items: list[Any], seen: Digests, digests: list[bytes] | None = None) -> int:
        return super()._put_chain(items, seen, self._digests.over(items))

    def _chain(self, last: int, rows: dict[int, Any], most: int) -> list[Any]:
        return self._read.ending_at(last)

    def _chain_link(self, row: int) -> tuple[int | None, Any]:
        return self._database.value("SELECT previous FROM contents WHERE id = ?", row), self.get(row)
