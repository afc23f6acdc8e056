"""How export and import grow: CPU time for a session, and for one that is ten times as long.

Usage: python bench/sharing.py [--quick]
"""

import argparse
import os
import resource
import subprocess

from rig import CTXPROXY, Conversation, Rig, rig

COMMANDS = {
    "export": ["export", "../out.ctx", "--yes"],
    "import": ["import", "../out.ctx"],
    "export --all": ["export", "../all.ctx", "--all", "--yes"],
    "its import": ["import", "../all.ctx"],
    "export as Markdown": ["export", "../out.md", "--yes"],
}


def record(bench: Rig, name: str, steps: int) -> int:
    """Returns the size of the conversation. An early rewind makes every later request need a splice."""
    client, conversation = bench.ctxproxy(name), Conversation(steps, result_bytes=1000)
    for step in range(steps):
        (bench.root / name / f"file{step % 200}.py").write_text(conversation.text(3000))
        bench.first_byte(client, conversation)
        if step == 15:
            bench.command(name, "rewind", "2", "--only", "conversation", "--note", "Not that way.", "--yes")
        if step % 20 == 19:
            conversation.prompt()
            conversation.messages[-1]["content"][0]["text"] += f"\nDB_PASSWORD={os.urandom(8).hex()}\n"
        else:
            conversation.step()
    return len(conversation.body())


def cpu_seconds(bench: Rig, name: str, words: list[str]) -> float:
    """An import goes into an empty store."""
    env = bench.env | ({"CTXPROXY_HOME": str(bench.root / os.urandom(4).hex())} if words[0] == "import" else {})
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([*CTXPROXY, *words], cwd=bench.root / name, env=env, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="50 and 500 steps in place of 100 and 1,000")
    steps = 50 if parser.parse_args().quick else 100
    with rig(0) as bench:
        lengths = {"one": 1, "short": steps, "long": 10 * steps}
        sizes = {name: record(bench, name, length) for name, length in lengths.items()}
        times = {name: [cpu_seconds(bench, name, words) for words in COMMANDS.values()] for name in lengths}
    print(f"{'CPU time':20}{'1 step':>10}{f'{steps} steps':>12}{f'{10 * steps} steps':>12}   ratio   less 1 step")
    rows = [("conversation", "MB", *(size / 1e6 for size in sizes.values()))]
    rows += [(title, "s ", *each) for title, *each in zip(COMMANDS, *times.values(), strict=True)]
    for title, unit, one, short, long in rows:
        ratios = f"{long / short:7.1f}×{(long - one) / (short - one):13.1f}×"
        print(f"{title:20}{one:7.2f} {unit}{short:9.2f} {unit}{long:9.2f} {unit}{ratios}")


if __name__ == "__main__":
    main()
