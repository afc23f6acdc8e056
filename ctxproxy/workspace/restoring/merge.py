"""Three-way merge of text, by git's own algorithm on copies outside any repository."""

import re
from dataclasses import dataclass
from pathlib import Path

from ctxproxy.workspace.git_runner import run_git
from ctxproxy.workspace.lines import is_binary

_SHOWN_LINES = 40
_CONFLICT = re.compile(rb"^<{7} .*?^>{7} [^\n]*\n", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Sides:
    """The labels of conflict markers."""

    present: str = "now"
    incoming: str = "rewound"


class NotMerged(Exception):
    def __init__(self, reason: str, detail: str, marked: bytes | None = None) -> None:
        self.reason, self.detail = reason, detail
        self.marked = marked
        """The merged text with conflict markers, where both sides are text."""


def merge(base: bytes, present: bytes, incoming: bytes, sides: Sides) -> bytes:
    """Carries the change from `base` to `incoming` over to `present`."""
    import tempfile

    versions = {"present": present, "base": base, "incoming": incoming}
    if any(map(is_binary, versions.values())):
        raise NotMerged("binary", "Both sides changed it, and it is not text.")
    labels = ["-L", sides.present, "-L", "base", "-L", sides.incoming]
    with tempfile.TemporaryDirectory(prefix="ctxproxy-merge-") as scratch:
        for name, data in versions.items():
            Path(scratch, name).write_bytes(data)
        status, output, _ = run_git(
            Path(scratch), "-c", "merge.conflictStyle=merge", "merge-file", "-p", *labels, *versions
        )
    if status == 0:
        return output
    if not 0 < status < 128:
        raise NotMerged("no-git", "Both sides changed it, and merging needs a working `git`.")
    lines = b"".join(_CONFLICT.findall(output)).decode("utf-8", "replace").splitlines()
    shown = lines[:_SHOWN_LINES] + ["…"] * (len(lines) > _SHOWN_LINES)
    raise NotMerged("same-lines", "\n".join(["Both sides changed the same lines.", *shown]), output)
