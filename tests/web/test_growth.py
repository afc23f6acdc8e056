"""Reading a session takes work in proportion to its length. Work is counted in function calls."""

import gc
import sys
import threading

import pytest

from ctxproxy.lookup.exchanges import parts_of
from ctxproxy.store.search_index import delete_index
from ctxproxy.testing.model import Say, shell


def calls_made(action, *arguments):
    """By this thread alone. From Python 3.12, cProfile counts the proxy's threads too."""
    calls = 0

    def count(_frame, event, _function):
        nonlocal calls
        calls += event in ("call", "c_call")

    gc.disable()  # A collection would run the finalizers of other tests' garbage here.
    sys.setprofile(count)
    try:
        action(*arguments)
    finally:
        sys.setprofile(None)
        gc.enable()
    return calls


def echo(live, agent, numbers):
    for number in numbers:
        live.model.on(f"Echo {number}.", Say(calls=[shell(f"echo said {number}")]), Say("Done."))
        agent.say(f"Echo {number}.")


def test_only_the_action_s_own_calls_are_counted():
    def work(calls):
        for _ in range(calls):
            abs(1)

    def work_in_a_thread(calls):
        thread = threading.Thread(target=work, args=[calls])
        thread.start()
        thread.join()

    assert calls_made(work, 1000) - calls_made(work, 0) == 1000
    assert calls_made(work_in_a_thread, 1000) < 500


def test_a_late_step_is_read_as_cheaply_as_an_early_one(every_api):
    echo(every_api, every_api.start(), range(12))
    every_api.stop()
    turns = every_api.json("log")
    with every_api.app() as app:
        late, early = (app.store.nodes.get(turns[at]["frame"]) for at in (0, -3))
        assert [parts_of(app.store, step)[-1].text.strip() for step in (early, late)] == ["said 2", "said 11"]
        assert calls_made(parts_of, app.store, late) < 1.2 * calls_made(parts_of, app.store, early)


@pytest.mark.slow
def test_each_further_turn_adds_the_same_work_to_a_command(live):
    markdown = ("export", "--format", "markdown", live.root / "session.md")
    commands = [("play",), ("play", "--json"), ("search", "said", "-n", "1"), ("frames",), ("log",), markdown]
    agent, work = live.start(), {words: [] for words in commands}

    def run(words):
        delete_index(live.state / "search.db")
        markdown[-1].unlink(missing_ok=True)
        live.ctx(*words)

    for start in (0, 8, 16):
        echo(live, agent, range(start, start + 8))
        for words in commands:
            run(words)  # For what is imported or cached at the first use.
            work[words].append(calls_made(run, words))
    for words, (short, middle, long) in work.items():
        assert long - middle < 1.15 * (middle - short), words


def test_a_result_is_found_behind_any_number_of_reminders(live):
    live.model.on("Go.", Say(calls=[shell("echo wombat")]), Say("Done."))
    agent = live.start()
    agent.say("Hello.")
    agent.type("Go.")
    agent.ask()
    agent.report(agent.run_tools())
    agent.history += [agent.user(f"<system-reminder>{number}</system-reminder>") for number in range(9)]
    agent.work()
    assert live.json("show", "2.1")["parts"][-1]["text"].strip() == "wombat"
