"""Choosing the states that a bisect tests. Where a check was broken and mended before, the last break counts."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

_SPARE_RUNS = 3
"""Besides the halving: one for the present, and two to look for a later pass."""


class Mends(NamedTuple):
    """Later states in which the break that a change made may have been mended, the likeliest first."""

    taken_back: Sequence[int] = ()
    touched: Sequence[int] = ()


def expected_runs(last: int) -> int:
    return last.bit_length() + _SPARE_RUNS


def last_break(last: int, test: Callable[[int], bool | None], mends: Callable[[int], Mends]) -> tuple[int | None, int]:
    """The latest state seen to pass, if any, and the next that fails. Any between them cannot be tested.

    The states are 0 to `last`, which is known to fail. `test` gives None for one that cannot be tested.
    """
    results: dict[int, bool | None] = {last: False}
    doubted: set[int] = set()
    while True:
        good = max((at for at, passed in results.items() if passed), default=-1)
        bad = min(at for at, passed in results.items() if passed is False and at > good)
        at = _narrowing(results, good, bad, last)
        if at is None:
            hints = mends(bad) if good >= 0 else Mends()
            taken_back, touched = ([each for each in found if each not in results] for found in hints)
            if sum(passed is not None for passed in results.values()) < expected_runs(last):
                at = next(iter(taken_back + touched), _in_widest_gap(results, bad, last))
            elif taken_back and bad not in doubted:
                # To name a change that was later taken back would be worse than one more run.
                at = taken_back[0]
            if at in taken_back:
                doubted.add(bad)
        if at is None:
            return (good if good >= 0 else None), bad
        results[at] = test(at)


def _narrowing(results: dict[int, bool | None], good: int, bad: int, last: int) -> int | None:
    if len(results) == 1 and last:
        # Near the end: a pass there rules out every earlier break at once.
        return last * 5 // 6
    if good < 0 and 0 not in results and bad <= last // 4:
        # If the start fails too, the remaining runs are better spent on the long stretches that are untested.
        return 0
    return _in_widest_gap(results, good, bad)


def _in_widest_gap(results: dict[int, bool | None], low: int, high: int) -> int | None:
    tested = sorted({low, high, *(at for at in results if low < at < high)})
    width, start = max(((end - start, start) for start, end in pairwise(tested)), default=(0, 0))
    return start + width // 2 if width > 1 else None
