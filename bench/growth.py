"""What a long life costs: the store's size, the proxy's memory, and the commands' speed in a large store.

Usage: python bench/growth.py [--quick]
"""

import argparse
import sqlite3
import statistics
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from rig import CTXPROXY, Conversation, Rig, rig

FRAMES_PER_SESSION = 250
COMMANDS = (["log"], ["status"], ["rewind", "last", "--dry-run"])
LARGE_STORE = 100_000


def record(bench: Rig, frames: int) -> None:
    client, unique = bench.ctxproxy("long"), 0
    print("frames   store   unique content   memory of the proxy")
    for done in range(FRAMES_PER_SESSION, frames + 1, FRAMES_PER_SESSION):
        conversation = Conversation(done)
        for _ in range(FRAMES_PER_SESSION):
            bench.first_byte(client, conversation)
            conversation.step()
        unique += len(conversation.body())
        if done % 1000 == 0 or done == frames:
            print(f"{done:6} {store_bytes(bench) / 1e6:5.2f} MB {unique / 1e6:10.2f} MB {memory(bench) / 1e6:12.0f} MB")


def store_bytes(bench: Rig) -> int:
    """On disk, with the write-ahead log, which the proxy folds in once calls pause."""
    time.sleep(5)
    return sum(file.stat().st_size for file in (bench.root / "state").glob("store.db*"))


def memory(bench: Rig) -> int:
    assert bench.server
    resident = subprocess.run(
        ["ps", "-o", "rss=", "-p", str(bench.server.pid)], capture_output=True, text=True, check=True
    )
    return int(resident.stdout) * 1024


def command_ratios(bench: Rig, rounds: int) -> list[float]:
    def seconds(argv: list[str]) -> float:
        started = time.perf_counter()
        subprocess.run(
            argv,
            cwd=bench.root / "long",
            env=bench.env,
            check=True,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
        )
        return time.perf_counter() - started

    commands = [[sys.executable, "-c", "import typer"], *([*CTXPROXY, *words] for words in COMMANDS)]
    times = [[seconds(argv) for argv in commands] for _ in range(rounds)]
    return [statistics.median(each[at] / each[0] for each in times) for at in range(1, len(commands))]


def multiply(path: Path, frames: int) -> int:
    """Copies the rows of every session under new ids, as older sessions of the same folder."""
    renamed = {
        "nodes": ("id", "session", "parent", "sent_parent", "conversation", "chain"),
        "frames": ("id", "response_id"),
        "sessions": ("id", "head", "tip"),
        "outputs": ("step",),
    }
    with closing(sqlite3.connect(path)) as store, store:
        while (count := store.execute("SELECT count(*) FROM frames").fetchone()[0]) < frames:
            for table, ids in renamed.items():
                columns = [row[1] for row in store.execute(f"PRAGMA table_info({table})")]
                special = {"seq": f"seq + {count * 10}", "updated": "updated - 86400", "created": "created - 86400"}
                values = [
                    f"\"{each}\" || '-{count}'" if each in ids else special.get(each, f'"{each}"') for each in columns
                ]
                store.execute(f"INSERT INTO {table} SELECT {', '.join(values)} FROM {table}")
    return int(count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="500 frames in place of 5,000")
    quick = parser.parse_args().quick
    frames = 500 if quick else 5000
    with rig(0) as bench:
        record(bench, frames)
        print(f'\nCommands on a session of {FRAMES_PER_SESSION} frames, as ratios to python -c "import typer"')
        print(f"{'frames in the store':22}" + "".join(f"{' '.join(words):>24}" for words in COMMANDS))
        for count in (frames, LARGE_STORE):
            count = multiply(bench.root / "state" / "store.db", count)
            print(f"{count:<22,}" + "".join(f"{ratio:23.1f}×" for ratio in command_ratios(bench, 5 if quick else 15)))


if __name__ == "__main__":
    main()
