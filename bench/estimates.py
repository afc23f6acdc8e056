"""How far the token estimate is from what real providers reported.

    python bench/estimates.py CORPUS

CORPUS is a folder of `*.jsonl.gz` files, one exchange a line: `source`, `method`, `url`, `request`, `status` and
`response`.
"""

import gzip
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from urllib.parse import urlsplit

from ctxproxy import jsonio
from ctxproxy.context.sizes import estimate, estimate_json, estimate_text, is_visual
from ctxproxy.dialects import Block, recognise
from ctxproxy.jsonio import Json

SMALLEST = 200
"""Below this, the provider's own framing outweighs the content."""


@dataclass
class Call:
    source: str
    setup: tuple[str | None, str, dict[str, Json]]
    """The model, the system prompt and the tools."""
    blocks: list[Block]
    reported: int

    @property
    def estimated(self) -> int:
        _, system, tools = self.setup
        loaded = [tool for tool in tools.values() if not tool.get("defer_loading")]
        return estimate_text(system) + sum(map(estimate_json, loaded)) + sum(map(estimate, self.blocks))


def calls_in(folder: Path) -> Iterator[Call]:
    """Those whose request holds all that was counted: no history, cache or tool result from the server's side."""
    for file in sorted(folder.glob("*.jsonl.gz")):
        for line in map(jsonio.loads, gzip.decompress(file.read_bytes()).splitlines()):
            url, body = urlsplit(line["url"]), line["request"]
            found = recognise(line["method"], f"{url.path}?{url.query}")
            if not found or not body or found[1].action != "generate":
                continue
            dialect, endpoint = found
            if dialect.previous_id(body) or dialect.holds_history_elsewhere(body) or "cachedContent" in body:
                continue
            answer = dialect.fold(endpoint, line["status"], jsonio.encode(line["response"]))
            blocks = [block for block in dialect.blocks(dialect.items(body) or []) if block.kind != "preamble"]
            said = dialect.blocks(dialect.answer_items(answer.body))
            if answer.usage.input and not any(block.kind in ("other", "summary") for block in (*blocks, *said)):
                setup = dialect.model(endpoint, body), dialect.system_text(body), dialect.tools(body)
                yield Call(line["source"], setup, blocks, answer.usage.input)


def cases(calls: list[Call]) -> Iterator[tuple[str, int, int]]:
    """What was estimated, the estimate, and the provider's figure."""
    for call in calls:
        if any(map(is_visual, call.blocks)):
            yield "a request with attachments", call.estimated, call.reported
        elif call.estimated >= SMALLEST:
            is_talk = 2 * sum(map(estimate, call.blocks)) > call.estimated
            mostly = "messages" if is_talk else "system prompt and tools"
            yield f"a request that is mostly {mostly}", call.estimated, call.reported
    for before, call in pairwise(calls):
        added, growth = call.blocks[len(before.blocks) :], call.reported - before.reported
        is_next = (before.source, before.setup) == (call.source, call.setup) and added and growth > 0
        if is_next and not any(is_visual(block) or block.kind == "thinking" for block in call.blocks):
            yield "the text added between two calls", sum(map(estimate, added)), growth


def main(folder: Path) -> None:
    groups = defaultdict(list)
    for name, estimated, reported in cases(list(calls_in(folder))):
        groups[name].append((estimated, reported))
    print("| estimate of | cases | median tokens | median error | 90th percentile |")
    print("| --- | --- | --- | --- | --- |")
    for name, pairs in sorted(groups.items()):
        errors = sorted(abs(estimated / reported - 1) for estimated, reported in pairs)
        size = statistics.median(reported for _, reported in pairs)
        figures = f"{size:,.0f} | {statistics.median(errors):.0%} | {errors[int(0.9 * len(errors))]:.0%}"
        print(f"| {name} | {len(pairs)} | {figures} |")


if __name__ == "__main__":
    if len(sys.argv) != 2 or not any(Path(sys.argv[1]).glob("*.jsonl.gz")):
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
