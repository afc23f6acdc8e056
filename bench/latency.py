"""Time added to the first byte, with a model that takes 100 ms, as ratios to a bare streaming mitmdump.

Usage: python bench/latency.py [--quick] [--claude-tap PROGRAM]
"""

import argparse
import random
import statistics
import time

import httpx
from rig import Conversation, Rig, rig

DELAY = 0.1
SIZES = (70_000, 700_000, 2_700_000)
BARE, OURS, REWOUND = "bare mitmdump", "ctxproxy", "ctxproxy, rewind in force"


def added_times(bench: Rig, clients: dict[str, httpx.Client], size: int, rounds: int) -> dict[str, float]:
    """The median of interleaved rounds. Each call adds a small step to its own conversation, as an agent's does."""
    conversations = {name: Conversation(size + number) for number, name in enumerate(clients)}
    for name, conversation in conversations.items():
        conversation.grow_to(size)
        conversation.result_bytes = 100
        for grow in (conversation.prompt, conversation.prompt, conversation.step, conversation.step):
            grow()
            bench.first_byte(clients[name], conversation)
    bench.command("rewound", "rewind", "last", "--yes")
    conversations[REWOUND].prompt()
    times: dict[str, list[float]] = {name: [] for name in clients}
    for number in range(rounds):
        for name in random.Random(number).sample(list(clients), len(clients)):
            times[name].append(bench.first_byte(clients[name], conversations[name]) - DELAY)
            conversations[name].step()
            time.sleep(0.05 + size / 2e7)
    if not all(frame["spliced"] and frame["snapshot"] for frame in bench.command("rewound", "frames")[-rounds:]):
        raise SystemExit("The rewind or the snapshots were not in force.")
    return {name: statistics.median(each) for name, each in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer rounds, at 700 KB alone")
    parser.add_argument("--claude-tap", metavar="PROGRAM", help="compare with this claude-tap too")
    options = parser.parse_args()
    rounds = 15 if options.quick else 40
    with rig(DELAY) as bench:
        clients = {
            "direct": bench.direct(),
            BARE: bench.bare_mitmdump(),
            OURS: bench.ctxproxy("plain"),
            REWOUND: bench.ctxproxy("rewound"),
        }
        if options.claude_tap:
            clients["claude-tap"] = bench.claude_tap(options.claude_tap)
        sizes = SIZES[1:2] if options.quick else SIZES
        results = [added_times(bench, clients, size, rounds) for size in sizes]
        print(f"Time added to the first byte, median of {rounds}, and its ratio to {BARE}")
        print(f"{'':28}" + "".join(f"{f'{size // 1000} KB':>18}" for size in sizes))
        for name in clients:
            print(
                f"{name:28}"
                + "".join(f"{each[name] * 1000:8.1f} ms {each[name] / each[BARE]:5.2f}×" for each in results)
            )


if __name__ == "__main__":
    main()
