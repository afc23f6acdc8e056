"""The size of the store, as ratios to the content that it holds.

Usage: python bench/store.py [--quick]
"""

import argparse
import os
import random
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from rig import Conversation, rig

from ctxproxy.workspace import FileStore, Folder

FRAMES_PER_SESSION = 250
FILE_BYTES = 5_000_000


class LongPrompts(Conversation):
    """Every call is a new turn, with a pasted text of 3 KB on average."""

    def step(self) -> None:
        self.prompt()
        self.messages[-1]["content"][0]["text"] = self.text(self._random.randrange(2 * self.result_bytes)) + "\n"


def conversations(name: str, kind: type[Conversation], sessions: int) -> None:
    with rig(0) as bench:
        client, unique = bench.ctxproxy("work"), 0
        for seed in range(sessions):
            conversation = kind(seed)
            for _ in range(FRAMES_PER_SESSION):
                conversation.step()
                bench.first_byte(client, conversation)
            unique += len(conversation.body())
        bench.command("work", "search", "import", "--all")
        # The proxy empties the write-ahead log once calls pause.
        time.sleep(5)
        store, index = (
            sum(file.stat().st_size for file in (bench.root / "state").glob(f"{each}.db*")) / unique
            for each in ("store", "search")
        )
        # The scripted model makes no tool calls here, and only the results of its calls would be indexed.
        indexed = f", and {store + index:.2f}× with the search index" if kind is LongPrompts else ""
        print(f"  {name:<14}{unique / 1e6:5.1f} MB: {store:.2f}×{indexed}")


def large_file(steps: int) -> None:
    """Each step changes, inserts or deletes one line, anywhere in the file."""
    rng = random.Random(0)
    sources = sorted(Path(os.__file__).parent.glob("*.py")) + sorted(Path(os.__file__).parent.glob("[a-r]*/*.py"))
    lines = b"".join(source.read_bytes() for source in sources)[:FILE_BYTES].splitlines(keepends=True)
    with tempfile.TemporaryDirectory(prefix="ctxproxy-bench-") as scratch:
        (root := Path(scratch, "work")).mkdir()
        with closing(FileStore(Path(scratch, "files.db"))) as store, closing(Folder(root, store)) as folder:
            trees, sizes = [], []
            for step in range(steps + 1):
                (root / "large.py").write_bytes(b"".join(lines))
                trees.append(folder.snapshot())
                store.db.fold_log()
                sizes.append(store.size())
                at = rng.randrange(len(lines))
                lines[at : at + (step % 3 > 0)] = [b"changed = %d\n" % step] * (step % 3 < 2)
            reads = []
            for tree in trees:
                entry, started = store.entry(tree, b"large.py"), time.process_time()
                assert entry and len(store.read(entry.digest)) == entry.size
                reads.append(time.process_time() - started)
    print(f"\nA {FILE_BYTES / 1e6:.0f} MB file with one line edited at each step. One copy: {sizes[0] / 1e6:.2f} MB")
    for step in sorted({50, steps}):
        read = statistics.median(reads[step - 9 : step + 1]) * 1000
        print(f"  {step:3} steps: {sizes[step] / 1e6:.2f} MB, {sizes[step] / sizes[0]:.2f}×; a read: {read:.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="500 frames and 50 steps, in place of 1,000 and 500")
    quick = parser.parse_args().quick
    print("The store as a ratio to the unique content, where the bulk is in")
    conversations("tool results", Conversation, 2 if quick else 4)
    conversations("prompts", LongPrompts, 2 if quick else 4)
    large_file(50 if quick else 500)


if __name__ == "__main__":
    main()
