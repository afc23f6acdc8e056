"""Evict: a large output becomes a stub, and the turns after it stay."""

from dataclasses import dataclass, replace

from ctxproxy.context.sizes import Output
from ctxproxy.dialects import DIALECTS
from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Session
from ctxproxy.history.splice import Splicer, substitution_keys
from ctxproxy.lookup.points import named_nodes
from ctxproxy.operations.planning import moving, plan_warnings, stubs
from ctxproxy.operations.planning.plans import ViewPlan
from ctxproxy.operations.request import Request
from ctxproxy.reports.bloat import STUB_TOKENS, Bloat
from ctxproxy.state.app import App
from ctxproxy.store import Store
from ctxproxy.text import wording


@dataclass(frozen=True)
class Evict(Request[ViewPlan]):
    ref: str

    locks_folder = True

    def plan(self, app: App, session: Session) -> ViewPlan:
        moving.require_spliceable(app.store, session)
        bloat = Bloat(app, session)
        outputs = _chosen(bloat, {node.id for node in named_nodes(app.store, session, self.ref)}, self.ref)
        texts = _texts(app.store, session, outputs)
        new = {stubs.evicted(each, stubs.saved_path(app.settings, session, text)) for each, text in texts}
        first = outputs[0]
        what = wording.one_line(f"{first.tool} {first.target}" if first.kind == "result" else first.target)
        more = f" and {wording.counted(len(outputs) - 1, 'more output')}" if len(outputs) > 1 else ""
        description = f"evict {what}{more} at step {bloat.nodes[first.step].ref}"
        view = app.store.rules.view(session)
        plan = ViewPlan(session, "evict", description, replace(view, stubs=view.stubs | new), voids_thinking=True)
        plan.tokens_freed, plan.outputs = sum(stub.saved for stub in new), [text for _, text in texts]
        plan.warnings += plan_warnings.agent_working(app.store, app.presence, session)
        plan.remarks += _price(bloat, outputs)
        if DIALECTS[session.dialect].binds_thinking:
            plan.remarks.append("Any thinking so far is left out too, since its signatures cover the evicted text.")
        return plan


def _price(bloat: Bloat, outputs: list[Output]) -> list[str]:
    remedy = bloat.eviction(outputs)
    missed = (
        f"{wording.tokens(remedy['tokens_missed'])} tokens" if remedy["tokens_missed"] is not None else "what follows"
    )
    if remedy["cost_usd"] is None:
        return [f"The next call misses the cache for {missed}."]
    if not remedy["cost_usd"]:
        return []
    return [
        f"The next call misses the cache for {missed}: {wording.dollars(remedy['cost_usd'])} once at API prices,"
        f" which pays after {wording.counted(remedy['pays_after_calls'] or 0, 'call')}."
    ]


def _chosen(bloat: Bloat, steps: set[str], ref: str) -> list[Output]:
    """The whole of each finding that starts at these steps, or else their results."""
    found = [each for finding in bloat.findings if finding.first.step in steps for each in finding.outputs]
    outputs = [each for each in found if each.kind != "image"]
    outputs = outputs or [each for each in bloat.outputs if each.step in steps and each.kind == "result"]
    if not outputs and any(each.step in steps and each.kind == "image" for each in bloat.outputs):
        raise CtxproxyError(f"Only text can be evicted, and {ref} added images. `ctxproxy rewind {ref}` removes them.")
    if not outputs:
        raise CtxproxyError(
            f"{ref} has no tool output in the context to evict: it called no tool, or its output is already evicted or"
            " summarised. `ctxproxy bloat` lists the large ones."
        )
    # A stub in place of a short output would only add to the context.
    outputs = [each for each in outputs if each.tokens > STUB_TOKENS] or outputs
    return sorted(outputs, key=lambda each: list(bloat.nodes).index(each.step))


def _texts(store: Store, session: Session, outputs: list[Output]) -> list[tuple[Output, str]]:
    blocks = Splicer(store, DIALECTS[session.dialect], session).through(session.head, edited=False)
    keys = substitution_keys(blocks)
    texts = {(each.owner, keys[each.block]): each.block.text for each in blocks if each.block in keys}
    if missing := [each for each in outputs if (each.step, each.key) not in texts]:
        raise CtxproxyError(
            f"The agent itself no longer sends the output of {missing[0].step}, so there is nothing to evict."
            " `ctxproxy context` shows what it does send."
        )
    return [(each, texts[each.step, each.key]) for each in outputs]
