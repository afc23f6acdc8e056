"""What waits for what in a call, and what never waits."""

import sqlite3
import ssl
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, contextmanager

import httpx
import pytest

from ctxproxy.proxy import recorder
from ctxproxy.testing.model import Say, read, shell
from tests.support.project import eventually
from tests.support.served import MESSAGES, asking, client_for
from tests.support.wires import EVENTS, STREAM, Authority, Upstream

HOLDER = """
import sqlite3, sys
database = sqlite3.connect(sys.argv[1], timeout=60, isolation_level=None)
database.execute("BEGIN IMMEDIATE")
print(flush=True)
sys.stdin.read()
"""


@contextmanager
def locked_by_another_process(store):
    with subprocess.Popen(
        [sys.executable, "-c", HOLDER, store], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        assert holder.stdout.readline()
        yield


def outcomes(live):
    with closing(sqlite3.connect(live.state / "store.db")) as database:
        return [outcome for (outcome,) in database.execute("SELECT outcome FROM nodes ORDER BY seq")]


@pytest.fixture
def paced(live, monkeypatch):
    """An upstream that sends each event of a stream when the semaphore of the call's prompt allows."""
    monkeypatch.setattr("ctxproxy.proxy.service._STORE_PATIENCE_SECONDS", 1000)
    allowed = {prompt: threading.Semaphore(1) for prompt in ("One.", "Two.")}

    def answer(wire):
        turn = allowed["Two." if b"Two." in wire.seen.body else "One."]
        wire.stream(event for event in EVENTS if turn.acquire(timeout=60))

    with Upstream() as upstream:
        upstream.answer, upstream.allowed = answer, allowed
        live.settings["CTXPROXY_ROUTE"] = f"api.anthropic.com={upstream.url}"
        live.start()
        yield upstream


def test_while_one_call_waits_for_a_locked_store_other_streams_and_tunnels_go_on(live, paced):
    authority = Authority(live.root / "site")
    with (
        Upstream(authority) as site,
        client_for(live.variables) as first,
        client_for(live.variables) as second,
        client_for(live.variables, verify=ssl.create_default_context(cafile=authority.file)) as tunnelled,
        first.stream("POST", MESSAGES, json=asking("One.")) as one,
        second.stream("POST", MESSAGES, json=asking("Two.")) as two,
        ThreadPoolExecutor(1) as pool,
    ):
        ones, twos = one.iter_raw(), two.iter_raw()
        assert next(ones) == next(twos) == EVENTS[0]
        with locked_by_another_process(live.state / "store.db"):
            for event in EVENTS[1:]:
                paced.allowed["One."].release()
                assert next(ones) == event
            end_of_one = pool.submit(list, ones)
            for event in EVENTS[1:]:
                paced.allowed["Two."].release()
                assert next(twos) == event
                assert tunnelled.get(site.url).content == STREAM
            assert not end_of_one.done()
        assert end_of_one.result() == list(twos) == []
        assert outcomes(live) == ["complete", "complete"]


def test_a_response_of_stated_length_ends_only_once_it_is_stored(live, paced, monkeypatch):
    may_store, store_response = threading.Event(), recorder.store_response
    monkeypatch.setattr(recorder, "store_response", lambda *given: may_store.wait(60) and store_response(*given))
    paced.answer = lambda wire: wire.whole(STREAM, headers={"content-type": "text/event-stream"})
    with client_for(live.variables) as client, ThreadPoolExecutor(1) as pool:
        call = pool.submit(client.post, MESSAGES, json=asking("One."))
        eventually(lambda: paced.seen)
        assert not wait([call], 0.2).done
        may_store.set()
        assert (call.result().content, outcomes(live)) == (STREAM, ["complete"])


def test_a_call_is_placed_only_after_the_response_that_it_follows_is_stored(live, paced, monkeypatch):
    may_store, store_response = threading.Event(), recorder.store_response
    monkeypatch.setattr(recorder, "store_response", lambda *given: may_store.wait(60) and store_response(*given))
    paced.answer = lambda wire: wire.stream(EVENTS)
    with (
        client_for(live.variables) as client,
        client.stream("POST", MESSAGES, json=asking("One.")) as one,
        ThreadPoolExecutor(1) as pool,
    ):
        lines = one.iter_lines()
        next(line for line in lines if line == "event: message_stop")
        call = pool.submit(client.post, MESSAGES, json=asking("One.", "Grüß 🌍", "Two."))
        eventually(lambda: len(paced.seen) == 2)
        assert not wait([call], 0.2).done and outcomes(live) == ["pending"]
        may_store.set()
        call.result()
    assert live.prompts() == ["One.", "Two."]


def test_the_response_to_a_call_that_a_rewind_overtook_never_reaches_the_agent(live, monkeypatch):
    agent = live.start()
    live.writing_turns(agent, "a", "b")
    live.model.on("Write c.")
    live.ctx("rewind", "2", "--yes")
    with monkeypatch.context() as patch, pytest.raises(httpx.TransportError):
        # As if the rewind had landed just after the call left.
        patch.setattr(recorder, "_may_change", lambda *_: False)
        agent.say("Write c.")
    agent.work()
    assert live.seen() == ["a", "c"]
    assert live.prompts() == ["Write a.", "Write c."]


def long_session(live, **options):
    live.start()
    agent = live.another(**options)
    live.write("big.txt", 'größe "quoted" ] }\n' * 3000)
    live.model.on("Write big.", Say(calls=[read("big.txt")]), Say("Read."))
    agent.say("Write big.")
    live.writing_turns(agent, "a", "b")
    for name in "cdef":
        live.model.on(f"Write {name}.")
    return agent


def test_each_call_that_repeats_the_one_before_it_is_spliced_by_the_rules_of_its_own_time(every_api, model):
    live = every_api
    agent = long_session(live)
    live.ctx("rewind", "3", "--yes", "--note", "größer")
    for name in "cde":
        agent.say(f"Write {name}.")
    assert live.seen() == ["big", "a", "c", "d", "e"]
    assert live.json("show", "last", "--request") == model.last.body
    live.ctx("rewind", "4", "--yes")
    agent.say("Write f.")
    assert live.seen() == ["big", "a", "c", "f"]
    assert "Write f." in agent.say("ctx log")
    assert "ctx" not in model.last.text


def test_news_of_a_dropped_step_is_answered_locally_calls_after_the_rewind(live, model):
    agent = long_session(live, headers={"user-agent": "claude-cli/2", "x-claude-code-session-id": "s"})
    model.on("Background.", Say(calls=[shell("true")]), Say("Started."))
    agent.say("Background.")
    call_id = agent.history[-2]["content"][0]["tool_use_id"]
    live.ctx("rewind", "last", "--yes")
    agent.say("Write c.")
    calls = len(model.calls)
    assert "rewound" in agent.say(f"<task-notification><tool-use-id>{call_id}</tool-use-id></task-notification>")
    assert len(model.calls) == calls
