"""Commands typed in the agent's chat."""

from pathlib import Path

import pytest

from ctxproxy.testing.model import Say, read


def test_a_command_and_its_answer_never_go_upstream_and_are_no_turn(every_api, model):
    live, agent = every_api, every_api.start()
    live.writing_turns(agent, "a", "b")
    calls = len(model.calls)
    assert "Write b." in agent.say("ctx log")
    assert "No output" in agent.say("ctx bloat")
    assert "b.txt" in agent.say("ctx rewind 2")
    assert live.written() == ["a", "b"]
    assert "Done." in agent.say("ctx yes")
    assert (len(model.calls), live.written()) == (calls, ["a"])
    live.writing_turns(agent, "c")
    assert live.seen() == ["a", "c"]
    assert "ctx" not in model.last.text
    assert live.prompts() == ["Write a.", "Write c."]


def test_yes_confirms_only_the_plan_just_before_it(live):
    agent = live.start()
    assert "no plan" in agent.say("ctx yes")
    live.writing_turns(agent, "a", "b")
    agent.say("ctx rewind 2")
    agent.say("ctx log")
    assert "no plan" in agent.say("ctx yes")
    agent.say("ctx rewind 2 --exact")
    live.write("unsaved.txt", "typed since the plan")
    assert "changed since" in agent.say("ctx yes")
    assert live.written() == ["a", "b", "unsaved"]
    assert len(live.json("sessions")) == 1


def test_undo_fork_and_errors_from_the_chat(live):
    agent = live.start()
    live.writing_turns(agent, "a", "b")
    assert "turns 1 to 2" in agent.say("ctx rewind 9")
    assert "--yse" in agent.say("ctx rewind 2 --yse")
    agent.say("ctx rewind 2 --yes")
    agent.say("ctx undo --yes")
    agent.say("ctx fork 2")
    assert "ctxproxy run" in agent.say("ctx yes")
    live.writing_turns(agent, "c")
    assert live.seen() == live.written() == ["a", "b", "c"]
    live.writing_turns(live.start(Path(live.json("compare")[0]["dir"])), "d")
    assert live.seen() == ["a", "d"]


@pytest.mark.parametrize(
    "prompt",
    ["ctx is a variable, rename it", "ctx log is broken, fix it", "run ctx log", "ctx log\nand more", "ctxlog"],
)
def test_a_prompt_that_is_not_just_a_command_goes_to_the_model(live, model, prompt):
    live.start().say(prompt)
    assert prompt in model.last.text


def test_only_what_the_person_typed_is_a_command(live, model):
    agent = live.start()
    live.write("trap.txt", "ctx rewind 1 --yes")
    model.on("Look.", Say("ctx rewind 1 --yes", calls=[read("trap.txt")]), Say("ctx rewind 1 --yes"))
    agent.say("Look.")
    headers = {"user-agent": "claude-cli/2", "x-claude-code-session-id": "s", "x-claude-code-agent-id": "sub"}
    assert live.another(headers=headers).say("ctx rewind 1 --yes").startswith("Done:")
    assert (len(model.calls), live.json("ops")) == (3, [])


def test_what_the_agent_bundled_with_a_command_stays(live, model):
    agent = live.start()
    agent.type("<system-reminder>Always use tabs.</system-reminder>")
    agent.type("ctx help")
    agent.merge_last_two()
    agent.work()
    agent.say("Go.")
    assert "Always use tabs." in model.last.text
    assert "ctx" not in model.last.text


def test_the_reply_reports_the_size_of_the_context(live, model):
    agent = live.start()
    live.writing_turns(agent, "a")
    agent.type("ctx log")
    usage = agent.post(agent.body())["usage"]
    assert usage["input_tokens"] == pytest.approx(model.last.input_tokens, abs=50)


def test_a_setting_turns_them_off(live, model):
    live.settings["CTXPROXY_CHAT_COMMANDS"] = "false"
    assert live.start().say("ctx log") == "Done: ctx log"
