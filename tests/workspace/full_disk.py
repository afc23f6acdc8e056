"""Run on a small file system that holds workspace and store: tries one restore with more and more space left."""

import sys
from pathlib import Path

from ctxproxy.errors import CtxproxyError
from ctxproxy.workspace import recover
from tests.support.small_disk import filled
from tests.workspace.kit import Space

disk = Path(sys.argv[1])
space = Space(disk / "work", disk / "files.db")
for number in range(8):
    space.write(f"d{number}/f", str(number) * 20_000)
tree, old = space.snapshot(), space.state()
for number in range(8):
    space.write(f"d{number}/f", "new")
plan, new = space.plan(tree), space.state()

for free in range(0, 600_000, 4096):
    space.reopen()
    with filled(disk, but=free):
        try:
            space.apply(plan)
            outcome = "restored"
        except CtxproxyError as error:
            outcome = " ".join(str(error).split()[:2])
            assert space.state() == new, error
    print(outcome)
    recover(space.folder, lambda tag, outcome=outcome: outcome == "restored")
    assert space.state() == (old if outcome == "restored" else new)
    if outcome == "restored":
        break
