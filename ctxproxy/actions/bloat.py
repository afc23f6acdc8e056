"""Findings in a session: what each has cost, what would remove it, and the alerts."""

from dataclasses import dataclass
from functools import cached_property

from ctxproxy.actions import wording
from ctxproxy.actions.app import App
from ctxproxy.actions.sizes import in_context, last_measured, size_after, window_of
from ctxproxy.bloat.findings import Finding, findings
from ctxproxy.bloat.prices import Rates
from ctxproxy.bloat.sizes import Output
from ctxproxy.dialects import DIALECTS
from ctxproxy.history.model import Node, Session
from ctxproxy.jsonio import Json

STUB_TOKENS = 70


@dataclass(frozen=True)
class Remedy:
    command: str
    tokens_freed: int | None
    turns_lost: int
    cost_usd: float | None
    """Once, in cache misses."""
    pays_after_calls: int | None


class Bloat:
    """The findings on a session's current branch."""

    def __init__(self, app: App, session: Session) -> None:
        self.app, self.session = app, session
        self.branch = in_context(app.store.nodes.path(session.head))
        self.nodes = {node.id: node for node in self.branch}
        evicted = app.store.rules.evicted(session.id)
        self.outputs = [
            each for each in app.store.outputs.of_steps(list(self.nodes)) if (each.step, each.key) not in evicted
        ]
        self.findings = findings(self.outputs, app.settings.bloat_tokens)

    def to_json(self, finding: Finding) -> Json:
        rates = self.rates
        carried = [self._calls_that_carried(output) for output in finding.outputs]
        cost = None
        if rates:
            # Written to the cache by the first call, and read by each later one.
            each = zip(finding.outputs, carried, strict=True)
            cost = sum(
                out.tokens * (rates.cache_write + (calls - 1) * rates.cache_read) for out, calls in each if calls
            )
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
            "carried_tokens": sum(out.tokens * calls for out, calls in zip(finding.outputs, carried, strict=True)),
            "carried_usd": _rounded(cost),
            "usd_per_call": _rounded(finding.tokens * rates.cache_read if rates else None),
            "remedies": [vars(remedy) for remedy in self.remedies(finding)],
        }

    def remedies(self, finding: Finding) -> list[Remedy]:
        """The better one first: a rewind keeps the cache, but not the work that followed."""
        step = self.nodes[finding.first.step]
        later = self.branch[self.branch.index(step) :]
        now, before = (size_after(self.app, self.session, head) for head in (self.session.head, step.parent))
        freed = None if now is None or before is None else now - before
        rewind = Remedy(
            f"ctxproxy rewind {step.id}", freed, sum(node.starts_turn for node in later), 0.0 if self.rates else None, 0
        )
        if finding.first.kind == "image":
            return [rewind]
        evict = self.eviction(finding.outputs)
        work_followed = self.app.store.spans.of_steps([node.id for node in later[1:]])
        return [evict, rewind] if work_followed else [rewind, evict]

    def eviction(self, outputs: list[Output]) -> Remedy:
        step = self.nodes[outputs[0].step]
        freed = sum(max(output.tokens - STUB_TOKENS, 0) for output in outputs)
        now, intact = size_after(self.app, self.session, self.session.head), self._cached_despite_edit(step, outputs[0])
        cost = pays_after = None
        if self.rates and now is not None and intact is not None:
            cost = max(now - freed - intact, 0) * (self.rates.cache_write - self.rates.cache_read)
            saving = freed * self.rates.cache_read
            pays_after = int(-(-cost // saving)) if saving else None
        return Remedy(f"ctxproxy evict {step.id}", freed, 0, _rounded(cost), pays_after)

    @cached_property
    def window(self) -> int | None:
        frame = last_measured(self.app, self.session.head) or self.app.store.frames.find(self.session.tip)
        return window_of(self.app, frame) if frame else None

    @cached_property
    def rates(self) -> Rates | None:
        frame = last_measured(self.app, self.session.head)
        return self.app.prices.rates(self.session.model, (frame and frame.context_tokens) or 0)

    def _cached_despite_edit(self, step: Node, first: Output) -> int | None:
        """The prefix that an edit leaves as it was. Signed thinking has to go from the very start."""
        dialect, frames = DIALECTS[self.session.dialect], self.app.store.frames
        for node in self.branch[: self.branch.index(step)] if dialect.binds_thinking else []:
            if node.kind == "main" and node.seq > self.session.unsigned_through:
                answer = dialect.blocks(dialect.answer_items(frames.answer(node.id)))
                if any(block.kind == "thinking" for block in answer):
                    return frames.get(node.id).context_tokens
        frame = frames.find(step.id) if first.kind == "result" else None
        return frame.context_tokens if frame else size_after(self.app, self.session, step.parent)

    def _calls_that_carried(self, output: Output) -> int:
        start = self.branch.index(self.nodes[output.step]) + (output.kind == "result")
        return sum(node.kind == "main" for node in self.branch[start:])


def raise_bloat_alerts(app: App, session_id: str, added: set[tuple[str, str]]) -> None:
    """For the findings that these outputs, named by step and key, belong to."""
    bloat = Bloat(app, app.store.sessions.get(session_id))
    for finding in bloat.findings:
        cause = f"{session_id}:{finding.first.step}:{finding.first.key}"
        if any((each.step, each.key) in added for each in finding.outputs) and not app.store.alerts.was_raised(
            f"bloat:{cause}"
        ):
            step = bloat.nodes[finding.first.step]
            app.alert("bloat", cause, bloat.session.workspace, _message(bloat, finding, step), step, session_id)


def lesson_for(app: App, session: Session, step: Node) -> list[str]:
    """A note for the model, so that it does not bring the same bloat straight back."""
    found = [
        each for each in Bloat(app, session).findings if each.first.step == step.id and each.first.kind == "result"
    ]
    return [
        f"[A step was taken back here because `{each.first.tool} {wording.one_line(each.first.target, 200)}` added"
        f" {wording.tokens(each.tokens)} tokens to the context. Do not repeat it: search, or ask for a small part.]"
        for each in found
    ]


def describe(finding: Finding) -> str:
    first = finding.first
    if first.kind != "result":
        return first.target
    what = f"{first.tool} {wording.one_line(first.target)}".strip()
    if len(finding.outputs) == 1:
        return what
    is_repeated = finding.repeats == len(finding.outputs) - 1
    return f"{what}, {len(finding.outputs)} times," if is_repeated else f"{what} in {len(finding.outputs)} pieces"


def _message(bloat: Bloat, finding: Finding, step: Node) -> str:
    size = f"{'' if finding.measured else 'about '}{wording.tokens(finding.tokens)} tokens"
    share = f" ({max(finding.tokens / bloat.window, 0.01):.0%} of the window)" if bloat.window else ""
    best, *others = (remedy.command for remedy in bloat.remedies(finding))
    offer = (
        f"Take it back: {best}" if " rewind " in best else f"Remove it and keep the later work: {best} (or {others[0]})"
    )
    return f"step {step.ref}: {describe(finding)} added {size}{share}. {offer}"


def _rounded(amount: float | None) -> float | None:
    return None if amount is None else round(amount, 6)
