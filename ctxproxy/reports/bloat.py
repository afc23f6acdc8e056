"""Findings in a session: what each has cost, what would remove it, and the alerts."""

import math
from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from typing import TypedDict

from ctxproxy.context.costs import Bill, carrying_cost, uses_cache
from ctxproxy.context.findings import Finding, findings
from ctxproxy.context.prices import Rates, Terms
from ctxproxy.context.sizes import Output, estimate
from ctxproxy.dialects import DIALECTS
from ctxproxy.history.anchors import key_of
from ctxproxy.history.model import Node, Session
from ctxproxy.history.pops import popped_steps
from ctxproxy.history.view import ANSWER
from ctxproxy.lookup.costs import rounds_of, terms_of
from ctxproxy.lookup.sizes import in_context, last_measured, size_after, window_of
from ctxproxy.reports import bloat_text
from ctxproxy.reports.cache_misses import PromptCache
from ctxproxy.state.app import App
from ctxproxy.store import Alert
from ctxproxy.store.tables.billed import Billed, billed_among
from ctxproxy.text import wording

STUB_TOKENS = 50


class Remedy(TypedDict):
    command: str
    tokens_freed: int | None
    turns_lost: int
    cost_usd: float | None
    """Once, in cache misses."""
    pays_after_calls: int | None
    tokens_missed: int | None
    """What the next call would have read from the cache, and no longer can."""


class FindingInfo(TypedDict):
    ref: str
    frame: str
    tool: str
    target: str
    calls: int
    repeats: int
    tokens: int
    estimated: bool
    window_share: float | None
    carried_tokens: int
    carried_usd: float | None
    usd_per_call: float | None
    remedies: list[Remedy]


class Bloat:
    """The findings on a session's current branch."""

    def __init__(self, app: App, session: Session) -> None:
        self.app, self.session = app, session
        self.branch = in_context(app.store.nodes.path(session.head))
        self.nodes = {node.id: node for node in self.branch}
        self.evicted = app.store.rules.evicted(session.id)
        popped = popped_steps(app.store.nodes.path(session.head), app.store.rules.substitutions(session.id))
        gone = self.evicted | {(step, ANSWER) for step in popped}
        self.outputs = [each for each in app.store.outputs.of_steps(list(self.nodes)) if not each.is_gone(gone)]

    @cached_property
    def findings(self) -> list[Finding]:
        threshold = self.app.settings.bloat_tokens
        # The second look reads a whole request, which most sessions never need.
        return findings(self.outputs, threshold) and findings(self._still_sent(), threshold)

    def to_json(self, finding: Finding) -> FindingInfo:
        carried = [(output.tokens, self._carriers(output)) for output in finding.outputs]
        costs = [
            carrying_cost(tokens, [self._bills[step] for step in steps if step in self._bills])
            for tokens, steps in carried
        ]
        return {
            "ref": self.nodes[finding.first.step].ref,
            "frame": finding.first.step,
            "tool": finding.first.tool,
            "target": finding.first.target,
            "calls": len(finding.outputs),
            "repeats": finding.repeats,
            "tokens": finding.tokens,
            "estimated": not finding.measured,
            "window_share": round(finding.tokens / self.window, 4) if self.window else None,
            "carried_tokens": sum(tokens * len(steps) for tokens, steps in carried),
            "carried_usd": None if None in costs or not self.rates else _rounded(sum(filter(None, costs))),
            "usd_per_call": _rounded(self.cost_per_call(finding)),
            "remedies": self.remedies(finding),
        }

    def cost_per_call(self, finding: Finding) -> float | None:
        return finding.tokens * self.rates.cache_read if self.rates else None

    def verbs(self, finding: Finding) -> list[str]:
        """The remedies, the better one first: a rewind keeps the cache, but not the work that followed."""
        if finding.first.kind == "image":
            return ["rewind"]
        work_followed = self.app.store.spans.of_steps([node.id for node in self._from(finding.first)[1:]])
        return ["evict", "rewind"] if work_followed else ["rewind", "evict"]

    def remedies(self, finding: Finding) -> list[Remedy]:
        verbs = self.verbs(finding)
        return [self._rewind(finding.first) if verb == "rewind" else self.eviction(finding.outputs) for verb in verbs]

    def eviction(self, outputs: list[Output]) -> Remedy:
        freed = sum(max(output.tokens - STUB_TOKENS, 0) for output in outputs)
        first = outputs[0]
        return self.edit(f"ctxproxy evict {first.step}", first.step, freed, in_prompt=not first.from_tool)

    def edit(self, command: str, step: str, freed: int, *, in_prompt: bool) -> Remedy:
        """What it costs to take so many tokens out of the middle, from this step on."""
        missed = cost = pays_after = None
        if self._size is not None:
            missed = max(self._size - freed - self._cache.left_after(step, in_prompt=in_prompt), 0)
        if self.rates and missed is not None:
            cost, saving = missed * (self.rates.cache_write - self.rates.cache_read), freed * self.rates.cache_read
            pays_after = math.ceil(cost / saving) if saving else None
        return Remedy(
            command=command,
            tokens_freed=freed,
            turns_lost=0,
            cost_usd=_rounded(cost),
            pays_after_calls=pays_after,
            tokens_missed=missed,
        )

    @cached_property
    def window(self) -> int | None:
        frame = last_measured(self.app.store, self.session.head) or self.app.store.frames.find(self.session.tip)
        return window_of(self.app.store, self.app.prices, frame) if frame else None

    @cached_property
    def rates(self) -> Rates | None:
        """For the calls to come."""
        bills, latest = list(self._bills.values()), last_measured(self.app.store, self.session.head)
        terms = terms_of(latest)._replace(time=None) if latest else Terms()
        rates = self.app.prices.rates(self.session.model, bills[-1].prompt if bills else 0, terms)
        if rates and not uses_cache(bills):
            return replace(rates, cache_read=rates.input, cache_write=rates.input)
        wrote = next((bill for bill in reversed(bills) if bill.cache_write), None)
        return replace(rates, cache_write=wrote.write_rate(rates)) if rates and wrote else rates

    def _rewind(self, first: Output) -> Remedy:
        before = size_after(self.app.store, self.session, self.nodes[first.step].parent)
        freed = None if self._size is None or before is None else self._size - before
        lost = sum(node.starts_turn for node in self._from(first))
        return Remedy(
            command=f"ctxproxy rewind {first.step}",
            tokens_freed=freed,
            turns_lost=lost,
            cost_usd=0.0 if self.rates else None,
            pays_after_calls=0,
            tokens_missed=0,
        )

    @cached_property
    def _cache(self) -> PromptCache:
        return PromptCache(self.app.store, self.app.prices, self.session, self.branch)

    @cached_property
    def _size(self) -> int | None:
        return size_after(self.app.store, self.session, self.session.head)

    @cached_property
    def _bills(self) -> dict[str, Bill]:
        """By step, oldest first."""
        frames = {each.id: each for each in billed_among(self.app.store.database, list(self.nodes))}
        return {frame.id: self._bill(frame) for frame in map(frames.get, self.nodes) if frame}

    def _bill(self, frame: Billed) -> Bill:
        last = rounds_of(frame)[-1]
        rates = self.app.prices.rates(last.model or frame.model, last.input, terms_of(frame))
        return Bill(last.input, last.cache_read, last.cache_write, rates, last.cache_write_1h)

    def _from(self, output: Output) -> list[Node]:
        return self.branch[list(self.nodes).index(output.step) :]

    def _carriers(self, output: Output) -> list[str]:
        return [node.id for node in self._from(output)[output.from_tool :] if node.kind == "main"]

    def _still_sent(self) -> list[Output]:
        """Agents blank old results by themselves, and those take no room any more."""
        newest = next((node for node in reversed(self.branch) if node.kind == "main"), None)
        if newest is None:
            return self.outputs
        dialect = DIALECTS[self.app.store.frames.get(newest.id).dialect]
        largest: dict[str, int] = defaultdict(int)
        for block in dialect.read_request(self.app.store.frames.whole_request(newest.id)):
            if block.kind == "result":
                largest[key_of(block)] = max(largest[key_of(block)], estimate(block))
        return [
            each for each in self.outputs if 2 * largest.get(each.key.partition("#")[0], each.estimate) >= each.estimate
        ]


def raise_bloat_alerts(app: App, session_id: str, added: set[tuple[str, str]]) -> None:
    """For the findings that these outputs, named by step and key, belong to."""
    bloat = Bloat(app, app.store.sessions.get(session_id))

    def is_news(finding: Finding) -> bool:
        has_grown = any((each.step, each.key) in added for each in finding.outputs)
        return has_grown and not app.store.alerts.was_raised(f"bloat:{_cause(bloat, finding)}")

    if not any(map(is_news, findings(bloat.outputs, app.settings.bloat_tokens))):
        return
    for finding in filter(is_news, bloat.findings):
        step = bloat.nodes[finding.first.step]
        app.alert("bloat", _cause(bloat, finding), bloat.session.workspace, _message(bloat, finding), step, session_id)


def brought_up_to_date(app: App, alerts: list[Alert]) -> list[Alert]:
    """Since its alert, a finding may have grown, and later work may have made the other remedy the better one."""
    messages: dict[str, str] = {}
    for session in map(app.store.sessions.find, {alert.session for alert in alerts if alert.kind == "bloat"}):
        if session:
            bloat = Bloat(app, session)
            messages |= {f"bloat:{_cause(bloat, each)}": _message(bloat, each) for each in bloat.findings}
    return [replace(alert, message=messages.get(alert.key, alert.message)) for alert in alerts]


def lesson_for(app: App, session: Session, step: Node) -> list[str]:
    """A note for the model, so that it does not bring the same bloat straight back."""
    found = [each for each in Bloat(app, session).findings if each.first.step == step.id and each.first.from_tool]
    return [
        f"[A step was taken back here because `{each.first.tool} {wording.one_line(each.first.target, 200)}` added"
        f" {wording.tokens(each.tokens)} tokens to the context. Do not repeat it: search, or ask for a small part.]"
        for each in found
    ]


def _cause(bloat: Bloat, finding: Finding) -> str:
    return f"{bloat.session.id}:{finding.first.step}:{finding.first.key}"


def _message(bloat: Bloat, finding: Finding) -> str:
    step = bloat.nodes[finding.first.step]
    return bloat_text.alert_message(finding, step, bloat.window, bloat.cost_per_call(finding), bloat.verbs(finding))


def _rounded(amount: float | None) -> float | None:
    return None if amount is None else round(amount, 6)
