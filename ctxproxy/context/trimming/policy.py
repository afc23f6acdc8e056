"""When to trim. A trim rewrites the prompt cache from its first stub on, so the moment matters more than the amount."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from ctxproxy.dialects.caching import Matching

KEEP = 5
"""The newest steps, whose outputs an automatic trim leaves."""
KEEP_ON_COMMAND = 10
_LEAST_SHARE = 0.1
"""A trim that frees less of the context is not worth an entry in the log, unless the whole cache is lost anyway."""
_RISK = 0.04
"""If a session ends right after a trim, it may have cost this much more than with no trimming."""
_MOSTLY = 0.5
"""A trim that frees this much of the context pays within a few calls, which is worth a larger risk."""
_CROWDED, _FULL = 0.7, 0.8
"""Shares of the window. Agents compact soon after the second, so from there on a trim is made at any cost."""

Reason = Literal["cold", "free", "pays", "window"]


@dataclass(frozen=True)
class Tariff:
    """The price of a prompt's token, in any unit."""

    read: float
    write: float
    """For one that is not in the cache."""

    def cost(self, prompt: float, cached: float) -> float:
        cached = min(cached, prompt)
        return cached * self.read + (prompt - cached) * self.write


@dataclass(frozen=True)
class NextCall:
    """The call that is about to go out. All sizes are tokens."""

    size: int
    cached: int
    """What it would read from the cache, left as it is."""
    outputs: Sequence[int]
    """What stubs would free at each step that no trim has reached, oldest first."""
    thinking: int
    """Signed thinking, which any trim takes with it."""
    intact: int
    """The cached prefix that should outlive a trim."""
    surely_intact: int
    window: int | None
    tariff: Tariff
    is_cold: bool = False

    def freed(self, keep: int) -> int:
        outputs = sum(self.outputs[: max(len(self.outputs) - keep, 0)])
        return outputs and outputs + self.thinking

    def extra_cost(self, freed: int, intact: int) -> float:
        """Of this one call, if it is trimmed. Negative where the trim pays at once."""
        return self.tariff.cost(self.size - freed, min(intact, self.cached)) - self.tariff.cost(self.size, self.cached)


@dataclass(frozen=True)
class Account:
    """The prompts of a session so far."""

    untrimmed: float = 0.0
    """What they would have cost with no trimming."""
    paid: float = 0.0

    @property
    def saved(self) -> float:
        return self.untrimmed - self.paid


@dataclass(frozen=True)
class Decision:
    keep: int
    reason: Reason


def outliving(matching: Matching, opening: int, unchanged: int, marked: int) -> tuple[int, int]:
    """How much of the cache should outlive an edit, and how much is sure to.

    The three sizes are prefixes: the cached tools and system prompt, all before the edit, and all up to our own marker.
    """
    if matching == "anywhere":
        return unchanged, unchanged
    # No provider promises to renew an entry while only longer ones are read.
    return (marked if matching == "marker" and opening < marked <= unchanged else opening), opening


def decide(call: NextCall, account: Callable[[], Account]) -> Decision | None:
    """None where the call should go as it is. `account` is asked only when the answer hangs on it."""

    def is_affordable(freed: int) -> bool:
        so_far = account()
        allowed = so_far.saved + _RISK * (so_far.untrimmed + call.tariff.cost(call.size, call.cached))
        return call.extra_cost(freed, call.surely_intact) <= allowed

    least = max(_LEAST_SHARE * call.size, 1)
    if call.window and call.size > _CROWDED * call.window:
        # A compaction would lose far more than the newest outputs, so fewer of those may stay.
        for keep in range(KEEP, 0, -1):
            freed = call.freed(keep)
            is_enough = freed >= least and (keep == 1 or call.size - freed <= call.window / 2)
            if is_enough and (call.size > _FULL * call.window or is_affordable(freed)):
                return Decision(keep, "window")
    freed = call.freed(KEEP)
    if freed and call.is_cold:
        return Decision(KEEP, "cold")
    if freed < least:
        return None
    if call.extra_cost(freed, call.surely_intact) <= 0:
        return Decision(KEEP, "free")
    # Nobody knows how long a session will go on. The guess is: for as many calls as it took to gather these outputs.
    calls_ahead = len(call.outputs) - KEEP
    pays = freed * call.tariff.read * calls_ahead >= call.extra_cost(freed, call.intact)
    return Decision(KEEP, "pays") if pays and (freed >= _MOSTLY * call.size or is_affordable(freed)) else None
