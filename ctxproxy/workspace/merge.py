"""Three-way merge of text, by git's own algorithm on copies outside any repository."""

import os
import re
from pathlib import Path

from ctxproxy.workspace.git import run_git
from ctxproxy.workspace.lines import is_binary

_SHOWN_LINES = 40
_CONFLICT = re.compile(rb"^<{7} now\r?\n.*?^>{7} rewound\r?\n", re.DOTALL | re.MULTILINE)


class NotMerged(Exception):
    def __init__(self, reason: str, detail: str) -> None:
        self.reason, self.detail = reason, detail


def merge(base: bytes, now: bytes, rewound: bytes) -> bytes:
    """Carries the change from `base` to `rewound` over to `now`."""
    import tempfile

    sides = {"now": now, "base": base, "rewound": rewound}
    if any(map(is_binary, sides.values())):
        raise NotMerged("binary", "Someone else also changed this file, and it is not text.")
    with tempfile.TemporaryDirectory(prefix="ctxproxy-merge-") as scratch:
        for name, data in sides.items():
            Path(scratch, name).write_bytes(data)
        status, output = run_git(os.fsencode(scratch), "-c", "merge.conflictStyle=merge", "merge-file", "-p", *sides)
    if status == 0:
        return output
    if not 0 < status < 128:
        raise NotMerged("no-git", "Someone else also changed this file, and merging needs a working `git`.")
    lines = b"".join(_CONFLICT.findall(output)).decode("utf-8", "replace").splitlines()
    shown = lines[:_SHOWN_LINES] + ["…"] * (len(lines) > _SHOWN_LINES)
    raise NotMerged("same-lines", "\n".join(["Someone else changed the same lines.", *shown]))
