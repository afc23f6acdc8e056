"""Time added to the first byte, with a model that takes 100 ms, as ratios to a bare streaming mitmdump.

Usage: python bench/latency.py [--quick] [--size BYTES] [--claude-tap PROGRAM]
"""

import argparse
import random
import statistics
import time
from contextlib import closing

import httpx
from rig import Conversation, Rig, rig

from ctxproxy.config import load_settings
from ctxproxy.operations.evict import Evict
from ctxproxy.project import Project
from ctxproxy.state.app import App

DELAY = 0.1
STUBBED_STEPS, CALLS_IN_A_STEP = 20, 5
STUBS = STUBBED_STEPS * CALLS_IN_A_STEP
BARE, OURS, REWOUND, STUBBED = "bare mitmdump", "ctxproxy", "ctxproxy, rewind in force", f"ctxproxy, {STUBS} stubs"


def add_stubs(bench: Rig, client: httpx.Client, conversation: Conversation) -> None:
    """Evicts outputs that are hardly longer than their stubs, so that no time is won by sending less."""
    bench.first_byte(client, conversation)
    for _ in range(STUBBED_STEPS):
        conversation.call_tools([420] * CALLS_IN_A_STEP)
        bench.first_byte(client, conversation)
    with closing(App(load_settings(bench.env))) as app:
        for step in range(1, STUBBED_STEPS + 1):
            Project(app, bench.root / "stubbed").apply(Evict(f"1.{step}"))


def added_times(bench: Rig, clients: dict[str, httpx.Client], size: int, rounds: int) -> dict[str, float]:
    """The median of interleaved rounds. Each call adds a small step to its own conversation, as an agent's does."""
    conversations = {name: Conversation(size + number) for number, name in enumerate(clients)}
    add_stubs(bench, clients[STUBBED], conversations[STUBBED])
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
            time.sleep(0.03 + size / 2e7)
    for folder in ("rewound", "stubbed"):
        if not all(frame["spliced"] and frame["snapshot"] for frame in bench.command(folder, "frames")[-rounds:]):
            raise SystemExit(f"The rules or the snapshots were not in force in `{folder}`.")
    if str(bench.command("stubbed", "show", "last", "--request")).count("[The user removed this") != STUBS:
        raise SystemExit("The stubs did not go upstream.")
    return {name: statistics.median(each) for name, each in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer rounds")
    parser.add_argument("--size", type=int, default=700_000, metavar="BYTES", help="of each request")
    parser.add_argument("--claude-tap", metavar="PROGRAM", help="compare with this claude-tap too")
    options = parser.parse_args()
    rounds = 10 if options.quick else 25
    with rig(DELAY) as bench:
        clients = {
            "direct": bench.direct(),
            BARE: bench.bare_mitmdump(),
            OURS: bench.ctxproxy("plain"),
            REWOUND: bench.ctxproxy("rewound"),
            STUBBED: bench.ctxproxy("stubbed"),
        }
        if options.claude_tap:
            clients["claude-tap"] = bench.claude_tap(options.claude_tap)
        times = added_times(bench, clients, options.size, rounds)
    print(f"Time added to the first byte at {options.size // 1000} KB, median of {rounds}, and its ratio to {BARE}")
    for name, seconds in times.items():
        print(f"{name:28}{seconds * 1000:8.1f} ms {seconds / times[BARE]:5.2f}×")


if __name__ == "__main__":
    main()
