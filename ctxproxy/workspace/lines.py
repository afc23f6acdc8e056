"""Comparing two texts line by line, in time that stays reasonable on very large files."""

import io
from bisect import bisect_left
from collections import Counter
from difflib import Match, SequenceMatcher

# difflib is quadratic or worse. Past this many pairs of lines it only gets the gaps between lines that are unique.
_MAX_PAIRS = 250_000


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:8000]


def split_lines(data: bytes) -> list[bytes]:
    """Only at LF, as git does."""
    return io.BytesIO(data).readlines()


class LineMatcher(SequenceMatcher[bytes]):
    """difflib's opcodes and hunks, over our own matching."""

    def __init__(self, old: list[bytes], new: list[bytes]) -> None:
        super().__init__(None, [], [])
        self._blocks: list[Match] = []
        self._old, self._new = old, new
        self._match(0, len(old), 0, len(new), anchor=True)

    def get_matching_blocks(self) -> list[Match]:
        return [*self._blocks, Match(len(self._old), len(self._new), 0)]

    def _match(self, a: int, a_end: int, b: int, b_end: int, anchor: bool) -> None:
        old, new = self._old, self._new
        head = tail = 0
        shorter = min(a_end - a, b_end - b)
        while head < shorter and old[a + head] == new[b + head]:
            head += 1
        while head + tail < shorter and old[a_end - tail - 1] == new[b_end - tail - 1]:
            tail += 1
        self._add(a, b, head)
        a, a_end, b, b_end = a + head, a_end - tail, b + head, b_end - tail
        pairs = (a_end - a) * (b_end - b)
        if 0 < pairs <= _MAX_PAIRS:
            for block in SequenceMatcher(None, old[a:a_end], new[b:b_end]).get_matching_blocks():
                self._add(a + block.a, b + block.b, block.size)
        elif pairs and anchor:
            for i, j in _anchors(old[a:a_end], new[b:b_end], a, b):
                self._match(a, i, b, j, anchor=False)
                self._add(i, j, 1)
                a, b = i + 1, j + 1
            self._match(a, a_end, b, b_end, anchor=False)
        self._add(a_end, b_end, tail)

    def _add(self, a: int, b: int, size: int) -> None:
        last = self._blocks[-1] if self._blocks else None
        if last and (last.a + last.size, last.b + last.size) == (a, b):
            self._blocks[-1] = Match(last.a, last.b, last.size + size)
        elif size:
            self._blocks.append(Match(a, b, size))


def _anchors(old: list[bytes], new: list[bytes], a: int, b: int) -> list[tuple[int, int]]:
    """The longest run, in order on both sides, of lines that each side has exactly once."""
    old_counts, new_counts = Counter(old), Counter(new)
    places = {line: j for j, line in enumerate(new, b) if new_counts[line] == 1 == old_counts[line]}
    pairs = [(i, places[line]) for i, line in enumerate(old, a) if line in places]
    ends: list[int] = []
    depths = []
    for _, j in pairs:
        depth = bisect_left(ends, j)
        ends[depth : depth + 1] = [j]
        depths.append(depth)
    run: list[tuple[int, int]] = []
    for pair, depth in zip(reversed(pairs), reversed(depths), strict=True):
        if depth == len(ends) - 1 - len(run):
            run.append(pair)
    return run[::-1]
