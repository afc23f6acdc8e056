"""Following lines from one version of a file back to an earlier one."""

from ctxproxy.workspace.lines import LineMatcher, split_lines

Slots = list[int]
"""For each line of a version: its number in the blamed file, from 1, or 0 if it is not being followed."""


def normalised(data: bytes) -> bytes:
    """Whoever changes only the end of a line has not written it."""
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n")
    return data if not data or data.endswith(b"\n") else data + b"\n"


def hand_back(old: bytes, new: bytes, slots: Slots) -> tuple[Slots, dict[int, int]]:
    """The slots of `old`, and the followed lines that only `new` has, by their place in it. Both are normalised."""
    # Most edits are small, so the equal start and end are found as bytes and never split into lines.
    start = new.rfind(b"\n", 0, _shared_start(old, new)) + 1
    shared = _shared_end(old, new, min(len(old), len(new)) - start)
    end = len(new) - new.find(b"\n", len(new) - shared) - 1 if shared else 0
    first = new.count(b"\n", 0, start)
    old_lines, new_lines = (split_lines(text[start : len(text) - end]) for text in (old, new))
    last = first + len(new_lines)
    passed, left = [0] * len(old_lines), slots[first:last]
    if any(left):
        for a, b, size in LineMatcher(old_lines, new_lines).get_matching_blocks():
            passed[a : a + size], left[b : b + size] = left[b : b + size], [0] * size
    return slots[:first] + passed + slots[last:], {at: line for at, line in enumerate(left, first) if line}


def slots_of(left: dict[int, int], length: int) -> Slots:
    slots = [0] * length
    for at, line in left.items():
        slots[at] = line
    return slots


def _shared_start(old: bytes, new: bytes) -> int:
    low, high = 0, min(len(old), len(new))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if old.startswith(new[low:middle], low) else (low, middle - 1)
    return low


def _shared_end(old: bytes, new: bytes, most: int) -> int:
    low, high = 0, most
    while low < high:
        middle = (low + high + 1) // 2
        is_same = old.endswith(new[len(new) - middle : len(new) - low], 0, len(old) - low)
        low, high = (middle, high) if is_same else (low, middle - 1)
    return low
