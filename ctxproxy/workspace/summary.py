"""Changes as a person reads them: line counts, and patches in git's format."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from ctxproxy.workspace.lines import LineMatcher, is_binary, split_lines
from ctxproxy.workspace.model import Change, Entry, display, has_content, is_ignored, is_skipped, squash
from ctxproxy.workspace.names import store_of
from ctxproxy.workspace.storage.store import FileStore

_ESCAPES = {ord("\t"): "\\t", ord("\n"): "\\n", ord('"'): '\\"', ord("\\"): "\\\\"}


@dataclass(frozen=True)
class FileSummary:
    path: str
    status: Literal["added", "modified", "deleted"]
    added: int | None
    removed: int | None


def without_ignored(changes: Iterable[Change]) -> list[Change]:
    """For reports of what a step did. A plan lists ignored files too, since it is about to change them."""
    changes = list(changes)
    ignored = {change.path for change in changes if is_ignored(change.before, change.after)}
    return [change for change in changes if change.path not in ignored]


def summarize(store: FileStore, changes: Iterable[Change]) -> list[FileSummary]:
    """One row for each file or link. The counts are None for a binary file, and for one that passed the size limit."""
    rows = []
    for change in _file_changes(changes):
        added = removed = None
        if sides := _texts(store, change):
            same = sum(block.size for block in LineMatcher(*sides).get_matching_blocks())
            added, removed = len(sides[1]) - same, len(sides[0]) - same
        status: Literal["added", "modified", "deleted"] = (
            "added" if change.before is None else "deleted" if change.after is None else "modified"
        )
        rows.append(FileSummary(display(change.path), status, added, removed))
    return rows


def unified_diff(store: FileStore, changes: Iterable[Change]) -> str:
    """Bytes that are not UTF-8 are shown as escapes. Ignored files are left out, since they may hold secrets."""
    patches: list[str] = []
    for change in _file_changes(without_ignored(changes)):
        if has_content(change.before) and has_content(change.after) and change.before.kind != change.after.kind:
            patches += _patch(store, Change(change.path, change.before, None))
            patches += _patch(store, Change(change.path, None, change.after))
        else:
            patches += _patch(store, change)
    return "".join(patches)


def _file_changes(changes: Iterable[Change]) -> Iterator[Change]:
    for change in squash(changes):
        sides = change.before, change.after
        # A file that became ignored, or stopped being so, may not have changed at all.
        unknown = any(is_skipped(side) and side.reason != "too-large" for side in sides)
        if any(map(has_content, sides)) and not unknown and not store_of(change.path):
            before, after = (None if side is None or side.kind == "dir" else side for side in sides)
            yield Change(change.path, before, after)


def _texts(store: FileStore, change: Change) -> tuple[list[bytes], list[bytes]] | None:
    if is_skipped(change.before) or is_skipped(change.after):
        return None
    old, new = (store.read(side.digest) if side else b"" for side in (change.before, change.after))
    return None if is_binary(old) or is_binary(new) else (split_lines(old), split_lines(new))


def _patch(store: FileStore, change: Change) -> Iterator[str]:
    before, after = change.before, change.after
    old_name, new_name = _quoted(b"a/" + change.path), _quoted(b"b/" + change.path)
    yield f"diff --git {old_name} {new_name}\n"
    if before is None and after:
        yield f"new file mode {_git_mode(after)}\n"
    elif after is None and before:
        yield f"deleted file mode {_git_mode(before)}\n"
    elif has_content(before) and has_content(after) and before.mode != after.mode:
        yield f"old mode {_git_mode(before)}\nnew mode {_git_mode(after)}\n"
    if before and after and before.digest == after.digest:
        return
    old_name, new_name = old_name if before else "/dev/null", new_name if after else "/dev/null"
    sides = _texts(store, change)
    if sides is None:
        yield f"Binary files {old_name} and {new_name} differ\n"
    elif any(sides):
        # The tab tells patch tools where a name with spaces ends.
        yield "".join(
            f"{mark} {name}" + "\t" * (" " in name) + "\n" for mark, name in (("---", old_name), ("+++", new_name))
        )
        yield from _hunks(*sides)


def _hunks(old: list[bytes], new: list[bytes]) -> Iterator[str]:
    for group in LineMatcher(old, new).get_grouped_opcodes():
        yield f"@@ -{_span(group[0][1], group[-1][2])} +{_span(group[0][3], group[-1][4])} @@\n"
        for tag, a, a_end, b, b_end in group:
            yield from (_line(" " if tag == "equal" else "-", line) for line in old[a:a_end])
            if tag != "equal":
                yield from (_line("+", line) for line in new[b:b_end])


def _line(mark: str, line: bytes) -> str:
    return mark + display(line) + ("" if line.endswith(b"\n") else "\n\\ No newline at end of file\n")


def _span(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + (end > start)},{end - start}"


def _git_mode(entry: Entry) -> str:
    return "120000" if entry.kind == "link" else f"{0o100000 | entry.mode:o}"


def _quoted(path: bytes) -> str:
    text = display(path)
    if text.isprintable() and not {'"', "\\"} & set(text):
        return text
    return '"' + "".join(_ESCAPES.get(byte, chr(byte) if 32 <= byte < 127 else f"\\{byte:03o}") for byte in path) + '"'
