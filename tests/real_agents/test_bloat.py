"""Bloat with each real agent, at the default threshold."""

import pytest

from ctxproxy.testing.model import Say, read, write
from tests.support.agents import AGENTS
from tests.support.project import BIG_LOG, eventually

pytestmark = [pytest.mark.agents, pytest.mark.parametrize("name", AGENTS)]
LINES_A_PIECE = 300


def main_calls(model, since):
    return [call for call in model.calls[since:] if not call.side]


def check_health(project):
    # Pi and OpenCode ask the API to drop thinking whose signature does not fit, so a mistake is no rejection.
    assert not any(call.dropped_thinking for call in project.model.calls)
    project.check_health()


def test_each_large_read_raises_one_alert_and_each_remedy_keeps_its_promise(project, model, name):
    project.write("build.log", BIG_LOG)
    project.write("trace.log", BIG_LOG.replace("compiling", "following"))
    project.commit()
    pieces = [Say(calls=[read("trace.log", 1 + at * LINES_A_PIECE, LINES_A_PIECE)]) for at in range(6)]
    model.on("Look around.", *(Say(calls=[read(path)]) for path in ("app.py", "notes.txt", "src/lib.py", "app.py")))
    model.on("Read the log.", Say(calls=[read("build.log")]), Say("It is long."))
    model.on("Write a plan.", Say(calls=[write("plan.md", "the plan\n")]), Say("Planned."))
    model.on("Read the trace.", *pieces, Say("So is this."))
    model.on("Read the log again.", Say(calls=[read("build.log")]), Say("Still long."))
    model.on("Go on.")
    model.on("And further.")
    with project.agent(AGENTS[name]) as agent:
        agent.say("Look around.")
        assert project.json("alerts") == project.json("bloat") == []
        agent.say("Read the log.")
        agent.say("Write a plan.")
        agent.say("Read the trace.")
        whole, in_pieces = eventually(lambda: alerts if len(alerts := project.json("alerts")) >= 2 else None)
        assert (whole["ref"], in_pieces["ref"]) == ("2.1", "4.1")
        assert "build.log" in whole["message"]
        assert "trace.log in 6 pieces" in in_pieces["message"]
        context = project.json("context", "last")
        assert context["tokens"] == main_calls(model, 0)[-1].input_tokens
        assert {each["target"] for each in context["results"][:2]} == {"build.log", "trace.log"}

        for target, verb, prompt in (("trace.log", "rewind", "Go on."), ("build.log", "evict", "And further.")):
            (finding,) = (each for each in project.json("bloat") if each["target"] == target)
            remedy = finding["remedies"][0]
            assert remedy["command"].split()[1] == verb
            before, calls = main_calls(model, 0)[-1], len(model.calls)
            project.ctx(*remedy["command"].split()[1:], "--yes")
            agent.say(prompt)
            after = main_calls(model, calls)[0]
            assert before.input_tokens - after.input_tokens == pytest.approx(remedy["tokens_freed"], rel=0.1)
            # The new prompt, and what the agent sends along, would have missed the cache in any case.
            missed = after.input_tokens - after.cache_read_tokens
            assert missed == pytest.approx(remedy["tokens_missed"], rel=0.1, abs=400)
        assert "module_" not in after.text
        assert "the plan" in after.text
        assert len(project.json("alerts")) == 2

        agent.say("Read the log again.")
        assert "compiling module" in main_calls(model, 0)[-1].text
    check_health(project)


def test_the_guard_cuts_an_output_before_the_model_sees_it(project, model, name):
    project.write("build.log", BIG_LOG)
    model.on("Read the log.", Say(calls=[read("build.log")]), Say("It is long."))
    model.on("Go on.")
    with project.agent(AGENTS[name], run=["--guard", "5000"]) as agent:
        agent.say("Read the log.")
        agent.say("Go on.")
    first, guarded, later = main_calls(model, 0)
    (saved,) = (project.state / "outputs").rglob("*.txt")
    assert str(saved) in guarded.text
    assert "[00300]" in saved.read_text()
    # Claude Code has a large file's tokens counted before it reads it. No model answers that call.
    assert not any("[00300]" in call.text for call in model.calls if not call.path.endswith("count_tokens"))
    assert guarded.input_tokens - first.input_tokens < 2000
    assert later.cache_read_tokens >= 0.95 * guarded.input_tokens
    assert project.json("alerts") == []
    check_health(project)
