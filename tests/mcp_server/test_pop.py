"""Marks and pops, with a real MCP client and the real proxy."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from ctxproxy.testing.model import Say, read, shell, tool
from tests.support.mcp_client import call, mark, over_stdio, pop
from tests.support.project import eventually
from tests.support.talkers import Chat

LOG_LINE = "compiling module_919"


def echo(words):
    """The output differs from the command, so that a test can tell which of the two it sees."""
    return Say(calls=[shell(f"echo {words} | tr a-z A-Z")])


def items(sent):
    return sent.body.get("messages") or sent.body.get("input") or sent.body["contents"]


def test_a_pop_goes_on_in_the_same_turn_with_the_cache_intact(every_api, tools, exploring):
    live, model = every_api, every_api.model
    assert tools.give_to(live.start()).say("Explore.") == "All done."
    _, at_mark, _, full, popped, last = model.calls
    assert LOG_LINE in full.text
    assert LOG_LINE not in last.text and "Noting it." not in last.text
    assert "The build is fine." in popped.text and "found.txt (added)" in popped.results[-1]
    assert popped.text.startswith(at_mark.text) and last.text.startswith(popped.text)
    if "previous_response_id" not in at_mark.body:
        assert json.dumps(items(popped)).startswith(json.dumps(items(at_mark))[:-1])
    assert popped.cache_read_tokens > 0.95 * at_mark.input_tokens
    assert last.cache_read_tokens > 0.95 * popped.input_tokens
    assert live.written() == ["found", "later"]
    assert len(live.json("log", "--all")) == 1
    [operation] = live.json("ops")
    assert operation["kind"] == "pop" and "steps 1.2 to 1.3" in operation["description"]


@pytest.mark.slow
def test_the_command_serves_on_stdio_and_a_pop_survives_a_restart(live, exploring):
    agent = live.start()
    with over_stdio(live.dir / "src", live.env | live.variables) as tools:
        assert [each.name for each in tools.listed()] == ["context", "mark", "pop", "recall"]
        tools.give_to(agent).say("Explore.")
        live.start(resuming=agent).say("Again.")
        assert LOG_LINE in tools.use("recall", query="module_919")
    assert LOG_LINE not in live.model.last.text and "The build is fine." in live.model.last.text


def test_the_person_undoes_and_redoes_a_pop(every_api, tools, exploring):
    live = every_api
    agent = tools.give_to(live.start())
    agent.say("Explore.")
    agent.say("Second.")
    assert live.json("undo", "--yes")["tokens_freed"] < -20_000
    agent.say("Third.")
    assert LOG_LINE in live.model.last.text and "Second." in live.model.last.text
    assert live.written() == ["found", "later"]
    live.ctx("redo", "--yes")
    agent.say("Fourth.")
    assert LOG_LINE not in live.model.last.text


@pytest.mark.parametrize(
    ("ref", "files", "sees_log", "sees_summary"),
    [
        ("1", [], False, False),
        ("look", [], False, False),
        ("1.3", [], True, False),
        ("1.4", ["found"], True, False),
        ("1.5", ["found"], False, True),
    ],
)
@pytest.mark.slow
def test_a_rewind_around_a_pop(live, tools, exploring, ref, files, sees_log, sees_summary):
    agent = tools.give_to(live.start())
    agent.say("Explore.")
    live.ctx("rewind", ref, "--yes")
    live.model.on("Next.")
    agent.say("Next.")
    text = live.model.last.text
    assert (live.written(), LOG_LINE in text, "The build is fine." in text) == (files, sees_log, sees_summary)
    assert LOG_LINE not in tools.use("recall", query="module_919") or sees_summary


def test_calls_beside_a_pop_keep_their_results_and_a_mark_there_is_for_what_follows(every_api, tools):
    model = every_api.model
    beside = [call("mark", name="second"), call("pop", summary="Sum one."), read("notes.txt")]
    model.on("Go.", mark("first"), echo("early"), Say(calls=beside))
    model.after("Sum one.", echo("late"), pop("Sum two."))
    model.after("Sum two.")
    tools.give_to(every_api.start()).say("Go.")
    text = model.last.text
    assert "Sum one." in text and "gamma" in text and "'second'" in model.last.results[-1]
    assert "EARLY" not in text and "LATE" not in text


@pytest.mark.parametrize("by_name", [False, True])
def test_marks_nest(live, tools, by_name):
    model = live.model
    opening = [echo("before"), mark("outer"), echo("one"), mark("inner"), echo("two")]
    model.on("Go.", *opening, pop("Sum out.", name="outer") if by_name else pop("Sum in."))
    model.after("Sum in.", pop("Sum out."))
    model.after("Sum out.", Say(calls=[call("context")]))
    tools.give_to(live.start()).say("Go.")
    if not by_name:
        assert "ONE" in model.calls[6].text and "TWO" not in model.calls[6].text
    assert "BEFORE" in model.last.text and "no open mark" in model.last.results[-1]
    assert not any(words in model.last.text for words in ("ONE", "TWO", "Sum in."))


def test_what_the_person_typed_meanwhile_is_kept(every_api, tools):
    model, agent = every_api.model, tools.give_to(every_api.start())
    model.on("Start.", mark("here"), echo("one"), Say("First answer."))
    model.on("Use tabs.", Say(calls=[tool("ask_user", {"command": "echo Blue please"})]), echo("two"))
    model.on("And hurry.", echo("three"), pop("Sum."))
    model.after("Sum.")
    agent.say("Start.")
    agent.type("Use tabs.")
    for _ in range(2):
        agent.ask()
        agent.report(agent.run_tools())
    agent.say("And hurry.")
    assert model.last.prompts == ["Start.", "Use tabs.", "And hurry."]
    assert "Blue please\n" in model.last.results
    assert not any(words in model.last.text for words in ("ONE", "TWO", "THREE", "First answer."))


def test_a_pop_with_nothing_to_go_back_to_changes_nothing(live, tools):
    assert "No conversation has been recorded" in tools.refusal("pop", summary="Sum.")
    live.talker = Chat
    model, agent = live.model, tools.give_to(live.start())
    model.on("Pop.", echo("one"), pop("Sum."))
    model.on("Mark.", mark("here"), pop("At once."), pop(" "), pop("Sum.", name="there"))
    agent.say("Pop.")
    assert "no open mark" in model.last.results[-1]
    agent.say("Mark.")
    at_once, empty, misnamed = model.last.results[-3:]
    assert "nothing has happened" in at_once and "summary is empty" in empty
    assert "no mark named 'there'" in misnamed and "name: here" in misnamed
    assert live.json("ops") == []

    agent.say("More.")
    agent.forget_all_but(1, "The story so far.")
    agent.say("Pop.")
    assert "compacted after the mark 'here'" in model.last.results[-1]
    live.ctx("rewind", "2", "--yes")
    agent.say("Pop.")
    assert "no open mark" in model.last.results[-1]
    assert [each["kind"] for each in live.json("ops")] == ["rewind"]


def test_two_sessions_in_one_folder_pop_their_own_marks(live, tools):
    model, agents = live.model, [tools.give_to(live.start()), tools.give_to(live.another())]
    for name, agent in zip("ab", agents, strict=True):
        model.on(f"Task {name}.", mark("same"), echo(f"work{name}"), pop(f"Sum {name}."))
        model.after(f"Sum {name}.")
        agent.type(f"Task {name}.")
    for _ in range(2):
        for agent in agents:
            agent.ask()
        for agent in agents:
            agent.report(agent.run_tools())
    first, second = agents
    second.ask()
    assert "cannot tell which conversation" in tools.refusal("mark", name="unasked")
    first.work()
    assert "WORKA" not in model.last.text
    assert [len(live.json("ops", "--session", each["id"])) for each in live.json("sessions")] == [1, 0]
    second.report(second.run_tools())
    second.work()
    assert "WORKB" not in model.last.text and "Sum a." not in model.last.text


def test_a_subagent_pops_only_its_own_conversation(live, tools):
    model, headers = live.model, {"x-claude-code-session-id": "s", "x-claude-code-request-class": "main"}
    live.start()
    parent = tools.give_to(live.another(headers=headers))
    child = tools.give_to(live.another(headers=headers | {"x-claude-code-agent-id": "a"}))
    model.on(
        "Lead.",
        mark("look"),
        echo("parent"),
        Say(calls=[tool("Agent", {"prompt": "Help. Use ctxproxy: mark look, then pop Sum."})]),
    )
    model.on("Help.", pop("Early.", name="look"), mark("look"), echo("child"), pop("Sum."))
    model.after("Sum.", Say(calls=[call("recall", query="CHILD"), call("context")]))
    parent.type("Lead.")
    for _ in range(2):
        parent.ask()
        parent.report(parent.run_tools())
    parent.ask()
    before = model.last
    child.say("Help.")
    assert "no mark named 'look'" in model.last.results[0] and "CHILD" not in model.calls[-2].text
    assert "CHILD" in model.last.results[-2] and "The context holds" in model.last.results[-1]
    assert "cannot tell which conversation" in tools.refusal("pop", summary="Sum.")
    parent.report(["Helped."])
    parent.work()
    assert model.last.text.startswith(before.text) and model.last.cache_read_tokens > 0.95 * before.input_tokens
    assert "Nothing matches" in tools.use("recall", query="CHILD")


def test_a_script_marks_and_pops_between_turns(every_api, tools):
    live, model = every_api, every_api.model
    agent = live.start()
    live.writing_turns(agent, "a")
    for name in "bc":
        tools.use("mark", name="script")
        model.on(f"Do {name}.", Say(calls=[shell(f"echo made{name} | tee {name}.txt")]), Say(f"Did {name}."))
        agent.say(f"Do {name}.")
        assert f"{name}.txt (added)" in tools.use("pop", summary=f"Sum {name}.")
    model.on("Last.")
    agent.say("Last.")
    text = model.last.text
    assert sorted(words := ["Write a.", "Do b.", "Sum b.", "Do c.", "Sum c.", "Last."], key=text.index) == words
    assert "made" not in text and "Did " not in text
    live.stop()
    assert "does not go through ctxproxy" in tools.refusal("mark", name="unproxied")


def test_a_call_that_comes_before_its_answer_is_stored_waits_for_it(live, tools):
    model, gate, agent = live.model, threading.Event(), tools.give_to(live.start())
    model.on("Go.", mark("here"), echo("one"), Say(calls=[call("pop", summary="Sum.")], gate=gate))
    model.after("Sum.")
    agent.type("Go.")
    for _ in range(2):
        agent.ask()
        agent.report(agent.run_tools())
    with ThreadPoolExecutor() as pool:
        asking = pool.submit(agent.ask)
        eventually(lambda: len(live.json("frames")) == 3)
        popping = pool.submit(tools.use, "pop", summary="Sum.")
        with pytest.raises(TimeoutError):
            popping.result(0.2)
        gate.set()
        asking.result()
        agent.report([popping.result()])
    agent.work()
    assert "ONE" not in model.last.text and model.last.text.count("Sum.") == 1


def test_the_agent_leaves_the_persons_mark_alone_and_can_pop_to_it(live, tools):
    model, agent = live.model, tools.give_to(live.start())
    live.writing_turns(agent, "a")
    live.ctx("mark", "mine")
    live.ctx("mark", "other")
    model.on("Go.", echo("one"), mark("mine"), pop("Sum.", name="other"))
    model.after("Sum.")
    agent.say("Go.")
    assert "ONE" not in model.last.text
    assert live.json("rewind", "mine", "--dry-run")["turns_dropped"] == 1


def test_the_mark_stays_in_the_cache_through_a_long_exploration(live, tools):
    live.settings["CTXPROXY_CACHE_SECONDS"] = "0"  # The proxy's clock is not the model's, so every mark counts as old.
    model, agent = live.model, tools.give_to(live.start())
    model.on("Go.", mark("here"), *map(echo, "abcd"), pop("Sum."))
    model.after("Sum.")
    agent.type("Go.")
    while not agent.ask():
        agent.report(agent.run_tools())
        model.skip(200)
    assert model.last.cache_read_tokens == model.calls[1].input_tokens


@pytest.mark.parametrize(
    "asked",
    [
        tool("exec", {"code": "await tools.mcp__ctxproxy__pop({summary: 'Sum ' + 'mary.'})"}),
        tool("use_mcp_tool", {"server": "ctxproxy", "tool": "pop", "arguments": {"summary": "Sum mary."}}),
        tool("pop", {"summary": "Sum mary."}),
    ],
)
def test_a_call_is_found_however_it_is_made_and_its_summary_is_shown_once(live, tools, asked):
    model, agent = live.model, tools.give_to(live.start())
    model.on("Go.", mark("here"), echo("one"), Say(calls=[asked]))
    agent.type("Go.")
    for _ in range(2):
        agent.ask()
        agent.report(agent.run_tools())
    agent.ask()
    live.another().say("A newer session.")
    agent.report([tools.use("pop", summary="Sum mary.")])
    agent.ask()
    assert "ONE" not in model.last.text and model.last.text.count("Sum mary.") == 1
