"""When a trim is made, and what that comes to on real sessions."""

import gzip
import json
from dataclasses import replace

import pytest

from ctxproxy.context.trimming.forecast import Step, forecast
from ctxproxy.context.trimming.policy import KEEP, Account, Decision, NextCall, Tariff, decide
from tests.support.shared import shared_path

FIVE_MINUTES, ONE_HOUR = Tariff(0.1, 1.25), Tariff(0.1, 2)
LONG_SESSION = Account(10**7, 10**7)


def warm(steps, each=2000, **changes):
    """An opening of 20k tokens, then steps of which stubs would free four fifths."""
    size = 20_000 + steps * each
    call = NextCall(size, size - each, [each * 4 // 5] * steps, 0, 20_000, 20_000, 200_000, FIVE_MINUTES)
    return replace(call, **changes)


def test_a_cold_cache_is_trimmed_of_whatever_is_old():
    assert decide(warm(KEEP + 1, cached=0, is_cold=True), Account) == Decision(KEEP, "cold")
    assert decide(warm(KEEP, cached=0, is_cold=True), Account) is None


def test_a_cache_that_is_broken_anyway_costs_nothing_to_trim():
    assert decide(warm(10), lambda: LONG_SESSION) is None
    assert decide(warm(10, cached=20_000), Account) == Decision(KEEP, "free")


def test_with_no_cache_trims_still_come_in_batches():
    assert decide(warm(KEEP + 1, cached=0), Account) is None


def test_a_dearer_rewrite_waits_for_a_larger_saving():
    def first_trim(tariff):
        return next(steps for steps in range(60) if decide(warm(steps, tariff=tariff), lambda: LONG_SESSION))

    assert KEEP < first_trim(Tariff(0.5, 1)) < first_trim(FIVE_MINUTES) < first_trim(ONE_HOUR)


def test_a_trim_that_would_pay_waits_until_the_session_can_afford_to_end_there():
    assert decide(warm(20), lambda: Account(100_000, 100_000)) is None
    assert decide(warm(20), lambda: Account(100_000, 80_000)) == Decision(KEEP, "pays")


def test_it_does_not_wait_where_most_of_the_context_would_go():
    assert decide(warm(30), Account) == Decision(KEEP, "pays")


def test_a_full_window_is_trimmed_at_any_cost_and_of_newer_steps_if_need_be():
    assert decide(warm(4, 36_000), Account) == Decision(1, "window")
    assert decide(warm(4, 36_000, window=10**6), Account) is None


def test_a_window_full_of_other_things_is_not_rewritten_on_every_call():
    assert decide(warm(75, outputs=[1600] * (KEEP + 2)), lambda: LONG_SESSION) is None


def steps_of(calls):
    """At three bytes a token, with stubs of 50 tokens. Returns the size of the opening too."""
    is_hourly = sum(call["usage"]["write_1h"] - call["usage"]["write_5m"] for call in calls) > 0
    tariff, life = (ONE_HOUR, 3600) if is_hourly else (FIVE_MINUTES, 300)
    opening = size = cached = sum(calls[0]["usage"].values()) - calls[0]["usage"]["output"] - calls[0]["prompt"] // 3
    steps = []
    for before, call in zip([None, *calls], calls, strict=False):
        if call["compacted"]:
            size = cached = opening
        if not before or call["time"] - before["time"] > life or call["model"] != before["model"]:
            cached = 0
        size += call["prompt"] // 3
        outputs = sum(each["result"] // 3 - 50 for each in call["tools"] if each["result"] > 300)
        steps.append(Step(size, cached, tariff, outputs, starts_afresh=call["compacted"]))
        cached = size
        size += (call["text"] + sum(each["input"] + each["result"] for each in call["tools"])) // 3
    return steps, opening


@pytest.mark.parametrize("half", [0, 1])
def test_each_half_of_the_real_sessions_meets_the_targets(half):
    with gzip.open(shared_path("sessions/shapes.jsonl.gz")) as lines:
        sessions = [steps_of(calls) for line in list(lines)[half::2] if len(calls := json.loads(line)["calls"]) >= 20]
    found = [forecast(steps, "marker", opening, 200_000) for steps, opening in sessions]
    assert sum(each.account.paid for each in found) < 0.82 * sum(each.account.untrimmed for each in found)
    assert sum(sum(each.prompts) for each in found) < 0.75 * sum(step.prompt for steps, _ in sessions for step in steps)
    assert max(each.account.paid / each.account.untrimmed for each in found) < 1.05
    assert sum(max(each.prompts) > 150_000 for each in found) <= 1
