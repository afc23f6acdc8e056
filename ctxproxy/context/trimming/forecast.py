"""What automatic trimming would have made of a session that ran without it."""

from collections.abc import Iterable
from dataclasses import dataclass

from ctxproxy.context.trimming.policy import Account, NextCall, Tariff, decide, outliving
from ctxproxy.dialects.caching import Matching


@dataclass(frozen=True)
class Step:
    """One recorded call. All sizes are tokens."""

    prompt: int
    cached: int
    tariff: Tariff
    outputs: int
    """What stubs would free among the results of its tool calls."""
    thinking: int = 0
    """The signed thinking in its answer."""
    starts_afresh: bool = False
    """A summary has replaced the steps before it."""


@dataclass(frozen=True)
class Forecast:
    account: Account
    prompts: list[int]
    """The size of each call's prompt, trimmed."""
    trims: int


def forecast(steps: Iterable[Step], matching: Matching, opening: int, window: int | None) -> Forecast:
    """`opening` is the cached part that comes before the messages: the tools and the system prompt."""
    account, trims = Account(), 0
    prompts: list[int] = []
    waiting: list[Step] = []
    before = removed = thinking = settled = 0
    for step in steps:
        if step.starts_afresh:
            waiting, removed, thinking, settled = [], 0, 0, 0
        is_cold = has_missed(step.cached, before, opening)
        size = step.prompt - removed
        cached = min(step.cached, opening) if is_cold else max(step.cached - removed, 0)
        unchanged = settled or (waiting[0].prompt if waiting else 0)
        intact, sure = outliving(matching, opening, unchanged, marked=settled)
        outputs = [each.outputs for each in waiting]
        call = NextCall(size, cached, outputs, thinking, intact, sure, window, step.tariff, is_cold)
        if decision := decide(call, lambda: account):  # noqa: B023 - called before the loop goes on
            freed, waiting = call.freed(decision.keep), waiting[-decision.keep :]
            size, cached, removed = size - freed, min(cached, call.intact), removed + freed
            settled = waiting[0].prompt - removed + sum(each.thinking for each in waiting)
            thinking, trims = 0, trims + 1
        untrimmed, paid = step.tariff.cost(step.prompt, step.cached), step.tariff.cost(size, cached)
        account = Account(account.untrimmed + untrimmed, account.paid + paid)
        prompts.append(size)
        waiting.append(step)
        before, thinking = step.prompt, thinking + step.thinking
    return Forecast(account, prompts, trims)


def has_missed(cached: int, prompt_before: int, opening: int) -> bool:
    """Whether a call found most of the messages before it gone from the cache. Other sessions keep the opening warm."""
    return cached - opening < (prompt_before - opening) / 2
