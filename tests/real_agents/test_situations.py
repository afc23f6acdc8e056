"""What real use brings: interrupts, queued messages, subagents, resumes, and the agent's own ways back."""

import threading

import pytest

from ctxproxy.testing.model import Say, shell, subagent, write
from tests.support.agents import Terminal
from tests.support.project import CTXPROXY, eventually
from tests.support.turns import prompt, with_agents

pytestmark = pytest.mark.agents


@with_agents()
def test_esc_in_a_tool_or_an_answer_and_then_a_rewind(project, model, turns, kind):
    gate = threading.Event()
    model.on(prompt("slow"), Say(calls=[shell("echo half > half.txt; sleep 60")]))
    model.on(prompt("long"), Say("A long answer that never ends.", gate=gate))
    with project.agent(kind) as agent:
        turns.play(agent, "apple")
        agent.start(prompt("slow"))
        eventually((project.dir / "half.txt").exists, 60)
        agent.interrupt()
        plan = project.json("rewind", "last", "--yes")
        assert [each["path"] for each in plan["files"]] == ["half.txt"]
        turns.play(agent, "berry")
        assert turns.seen() == turns.written() == ["apple", "berry"]

        agent.start(prompt("long"))
        eventually(lambda: prompt("long") in model.last.prompts, 60)
        agent.interrupt()
        assert project.json("rewind", "last", "--yes")["dropped_prompt"] == prompt("long")
        turns.play(agent, "cherry")
        gate.set()
    assert turns.seen() == turns.logged() == ["apple", "berry", "cherry"]
    assert "half.txt" not in model.last.text
    assert "A long" not in model.last.text


@with_agents()
def test_a_rewind_while_the_agent_works_stops_it_and_takes_back_what_its_tool_wrote(project, model, turns, kind):
    go = project.root / "go"
    waiting = f"touch early.txt; until [ -e {go} ]; do sleep 0.05; done; touch late.txt"
    model.on(prompt("slow"), Say(calls=[shell(waiting)]), Say(calls=[write("never.txt", "never")]))
    with project.agent(kind) as agent:
        turns.play(agent, "apple")
        agent.start(prompt("slow"))
        eventually((project.dir / "early.txt").exists, 60)
        plan = project.json("rewind", "2", "--yes")
        assert "agent-working" in [warning["kind"] for warning in plan["warnings"]]
        go.touch()
        assert "rewound" in agent.finish()
        assert turns.written() == ["apple"]
        turns.play(agent, "berry")
    assert turns.seen() == turns.logged() == turns.written() == ["apple", "berry"]
    assert "rewound" not in model.last.text


@with_agents("claude", "codex", "pi", "opencode")
def test_a_message_typed_while_the_agent_works_starts_no_turn(project, model, turns, kind):
    go = project.root / "go"
    model.on(prompt("slow"), Say(calls=[shell(f"touch started; until [ -e {go} ]; do sleep 0.05; done")]))
    with project.agent(kind) as agent:
        agent.start(prompt("slow"))
        eventually((project.dir / "started").exists, 60)
        agent.steer("Also check the tests.")
        threading.Timer(1, go.touch).start()
        agent.finish()
        eventually(lambda: "Also check the tests." in model.last.text)
    assert [(turn["prompt"], turn["steps"]) for turn in project.json("log")] == [(prompt("slow"), 2)]


@with_agents("claude", "codex", "gemini", "opencode")
def test_subagents_belong_to_the_step_that_started_them(project, model, turns, kind):
    helpers = ["left"] if kind.name == "codex" else ["left", "right"]
    for name in helpers:
        turns.script(name)
    model.on(prompt("both"), Say(calls=[subagent(prompt(name)) for name in helpers]), Say("Delegated."))
    with project.agent(kind) as agent:
        turns.play(agent, "apple")
        agent.say(prompt("both"))
        assert turns.logged() == ["apple", "both"]
        step = next(frame for frame in project.json("frames") if frame["ref"] == "2.1")
        assert len(step["subagent_frames"]) == 2 * len(helpers)
        assert [each["path"] for each in step["files"]] == [f"{name}.txt" for name in helpers]
        assert project.json("rewind", "2", "--yes")["warnings"] == []
        turns.play(agent, "berry")
    assert turns.seen() == turns.written() == ["apple", "berry"]
    assert len(project.json("sessions")) == 1


@with_agents()
def test_a_rewind_holds_after_a_resume_and_a_change_of_model(project, model, turns, kind):
    with project.agent(kind) as agent:
        turns.play(agent, "apple", "secret")
    project.ctx("rewind", "2", "--yes")
    since = len(model.calls)
    with project.agent(kind, resume=True) as agent:
        turns.play(agent, "berry")
        assert turns.seen() == ["apple", "berry"]
        agent.switch_model()
        turns.play(agent, "cherry")
    assert turns.leaked("secret", since) == []
    assert turns.logged() == ["apple", "berry", "cherry"]
    assert len({frame["model"] for frame in project.json("frames")}) > 1
    assert len(project.json("sessions")) == 1


@with_agents()
def test_resume_starts_the_agent_where_it_left_off(project, model, turns, kind):
    env = kind.prepare_home(project.home, project.dir)
    turns.script("apple")
    turns.script("berry")
    project.ctx("run", "--", *kind.one_turn_argv(prompt("apple")), env=env)
    project.ctx("rewind", "1.2", "--yes")
    resume = [*CTXPROXY, "resume", "--", *kind.terminal_argv()[1:]]
    with Terminal(resume, project.dir, env | project.settings) as terminal:
        # OpenCode alone opens its old session, with the dropped answer on the screen.
        terminal.wait_for("Wrote apple." if kind.name == "opencode" else "OK.")
        terminal.wait_for(kind.terminal_ready if kind.name == "gemini" else "")
        terminal.type(prompt("berry"))
        terminal.wait_for("Wrote berry.")
    assert turns.seen() == turns.logged() == ["apple", "berry"]
    assert "Wrote apple." not in model.last.text


@with_agents("claude", "codex", "pi", "opencode")
def test_the_agents_own_rewind_fork_and_clear_mixed_with_ours(project, model, turns, kind):
    with project.agent(kind) as agent:
        turns.play(agent, "apple", "secret", "hidden")
        project.ctx("rewind", "2", "--yes")
        agent.own_rewind(1)
        turns.play(agent, "berry")
        assert turns.seen() == turns.logged() == ["apple", "berry"]
        if agent.offers("fork"):
            agent.fork()
            turns.play(agent, "cherry")
            assert turns.seen() == turns.logged() == ["apple", "berry", "cherry"]
        agent.clear()
        turns.play(agent, "date")
        assert turns.seen() == turns.logged() == ["date"]


@with_agents("claude", "pi")
def test_two_agents_at_once_with_the_same_first_prompt(project, model, turns, kind):
    model.on(prompt("hello"), Say("Hello."))
    with project.agent(kind) as first, project.agent(kind) as second:
        for agent in (first, second):
            agent.start(prompt("hello"))
        for agent in (first, second):
            agent.finish()
        turns.play(first, "apple")
        turns.play(second, "berry")
        newer, older = project.json("sessions")
        plan = project.json("rewind", "2", "--yes", "--session", older["id"])
        assert [warning["kind"] for warning in plan["warnings"]] == ["other-session"]
        turns.play(first, "cherry")
        assert turns.seen() == ["hello", "cherry"]
        turns.play(second, "date")
        assert turns.seen() == turns.logged("--session", newer["id"]) == ["hello", "berry", "date"]
    assert turns.written() == ["berry", "cherry", "date"]
