"""What `--trim` saves: real sessions' shapes, replayed through the proxy to the scripted model, which bills its cache.

Each session is played twice, straight to the model and through `serve --trim`. The model's clock follows the
session's own times. The proxy's cannot be moved, so it is told of a short cache life, and the replay waits that long
wherever the real one ran out.
"""

import argparse
import gzip
import json
import random
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
from rig import Conversation, rig

from ctxproxy.testing.model import Say, ScriptedModel, tool

Json = dict[str, Any]
_FEWEST_CALLS = 20
_CACHE_SECONDS = 2.0
_PROMPT = "Task:"
_SUMMARY = "This session is being continued from a previous conversation. "
_LARGE = 150_000
_TARGETS = {"input cost": 0.85, "tokens carried": 0.80, "dearest session": 1.05, "sessions past 150k": 3}


@dataclass
class Bill:
    cost: float = 0
    """In tokens at the input price."""
    carried: int = 0
    peak: int = 0


class Replay:
    """Asks as Claude Code does: two cache markers in the system prompt, and one on the newest block."""

    def __init__(self, calls: list[Json], model: ScriptedModel) -> None:
        self.calls, self.model, self.id = calls, model, f"{random.getrandbits(64):016x}"
        self._source = Conversation(0)
        hourly = sum(each["usage"]["write_1h"] - each["usage"]["write_5m"] for each in calls) > 0
        self.life = 3600 if hourly else 300
        self.marker = {"cache_control": {"type": "ephemeral", **({"ttl": "1h"} if hourly else {})}}
        first = calls[0]["usage"]
        opening = max(3 * (sum(first.values()) - first["output"]) - calls[0]["prompt"], 0)
        self.system = [{"type": "text", "text": self.id + self.text(opening // 2), **self.marker} for _ in range(2)]
        names = sorted({each["name"] for call in calls for each in call["tools"]} | {"Read"})
        self.tools = [{"name": name, "input_schema": {"type": "object"}} for name in names]

    def text(self, size: int) -> str:
        """Real sessions have about three bytes to a token, and the scripted model counts four."""
        return self._source.text(size * 4 // 3)[: size * 4 // 3]

    def play(self, client: httpx.Client, url: str, wait: Callable[[], None]) -> Bill:
        bill, messages, heard, before = Bill(), [], [], 0
        for call in self.calls:
            if call["compacted"]:
                messages, heard = [], [{"type": "text", "text": _SUMMARY}]
            if call["prompt"] or not messages or not heard:
                heard.append({"type": "text", "text": f"{_PROMPT} {self.text(call['prompt'])}"})
            self.model.skip(max(call["time"] - before, 0))
            if call["time"] - before >= self.life:
                wait()
            self.model.on(_PROMPT, *[self._answer(call)] * len(self.calls))
            newest = {"role": "user", "content": [*heard[:-1], heard[-1] | self.marker]}
            answer = self._ask(client, url, call["model"], [*messages, newest])
            messages += [{"role": "user", "content": heard}, {"role": "assistant", "content": answer["content"]}]
            heard, before = list(self._results(call, answer)), call["time"]
            _charge(bill, answer["usage"])
        return bill

    def _answer(self, call: Json) -> Say:
        calls = []
        for each in call["tools"]:
            path = f"/project/src/file{each['file']}.go"
            target = {"command": self.text(min(each["input"], 90))} if each["file"] is None else {"file_path": path}
            calls.append(tool(each["name"], target | {"more": self.text(max(each["input"] - 90, 0))}))
        return Say(self.text(call["text"]), calls, thinking=self.text(call["thinking"]))

    def _results(self, call: Json, answer: Json) -> Iterator[Json]:
        uses = [block for block in answer["content"] if block["type"] == "tool_use"]
        for use, each in zip(uses, call["tools"], strict=True):
            yield {"type": "tool_result", "tool_use_id": use["id"], "content": self.text(each["result"]) or "OK"}

    def _ask(self, client: httpx.Client, url: str, model: str, messages: list[Json]) -> Json:
        body = {"model": model, "max_tokens": 999, "thinking": {"type": "adaptive"}, "system": self.system}
        headers = {"x-api-key": "made-up", "x-claude-code-session-id": self.id, "x-claude-code-request-class": "main"}
        body |= {"tools": self.tools, "messages": messages}
        response = client.post(f"{url}/v1/messages", json=body, headers=headers)
        self.model.calls.clear()
        if response.is_error:
            raise SystemExit(f"A call was refused: {response.text}")
        return response.json()


def _charge(bill: Bill, usage: Json) -> None:
    fresh, read, written = usage["input_tokens"], usage["cache_read_input_tokens"], usage["cache_creation"]
    short, long = written["ephemeral_5m_input_tokens"], written["ephemeral_1h_input_tokens"]
    bill.cost += fresh + 0.1 * read + 1.25 * short + 2 * long
    bill.carried += fresh + read + short + long
    bill.peak = max(bill.peak, fresh + read + short + long)


def figures(pairs: list[tuple[Bill, Bill]]) -> list[float]:
    """In the order of `_TARGETS`, for pairs of a plain bill and a trimmed one."""
    return [
        sum(trimmed.cost for _, trimmed in pairs) / sum(plain.cost for plain, _ in pairs),
        sum(trimmed.carried for _, trimmed in pairs) / sum(plain.carried for plain, _ in pairs),
        max(trimmed.cost / plain.cost for plain, trimmed in pairs),
        sum(trimmed.peak > _LARGE for _, trimmed in pairs),
    ]


def main() -> None:
    places = [folder / "shared/sessions/shapes.jsonl.gz" for folder in Path(__file__).resolve().parents[2:]]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="?", type=Path, default=next(filter(Path.exists, places), places[0]))
    parser.add_argument("--sample", type=int, metavar="N", help="only N sessions, drawn with a fixed seed")
    parser.add_argument("--quick", action="store_const", const=6, dest="sample", help="the same as --sample 6")
    options = parser.parse_args()
    if not options.shapes.exists():
        raise SystemExit(f"The shapes of the sessions are not at {options.shapes}. Give their file as an argument.")
    with gzip.open(options.shapes) as lines:
        sessions = [calls for line in lines if len(calls := json.loads(line)["calls"]) >= _FEWEST_CALLS]
    if options.sample:
        sessions = random.Random(0).sample(sessions, min(options.sample, len(sessions)))

    pairs = []
    with ScriptedModel() as model, rig(0) as bench, httpx.Client(timeout=120, trust_env=False) as direct:
        bench.env |= {"CTXPROXY_TRIM": "1", "CTXPROXY_CACHE_SECONDS": str(_CACHE_SECONDS)}
        bench.env |= {"CTXPROXY_ROUTE": f"api.anthropic.com={model.url}"}
        proxied = bench.ctxproxy("project")
        for calls in sessions:
            plain = Replay(calls, model).play(direct, model.url, lambda: None)
            trimmed = Replay(calls, model).play(
                proxied, "https://api.anthropic.com", lambda: time.sleep(_CACHE_SECONDS + 0.2)
            )
            pairs.append((plain, trimmed))
            peaks = f"{plain.peak // 1000}k -> {trimmed.peak // 1000}k"
            print(f"{len(calls):4} calls  cost {trimmed.cost / plain.cost:.3f}  peak {peaks}", flush=True)

    large = sum(plain.peak > _LARGE for plain, _ in pairs)
    print(f"\n{len(pairs)} sessions, as ratios to no trimming, where {large} pass 150k tokens")
    print(f"{'':20}{'all':>8}{'odd':>8}{'even':>8}{'target':>8}")
    columns = [figures(each) for each in (pairs, pairs[::2], pairs[1::2] or pairs)]
    for (name, target), *found in zip(_TARGETS.items(), *columns, strict=True):
        cells = "".join(f"{round(each, 3):8g}" for each in (*found, target))
        print(f"{name:20}{cells}  {'met' if found[0] <= target else 'MISSED'}")


if __name__ == "__main__":
    main()
