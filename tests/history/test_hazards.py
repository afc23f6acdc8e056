"""The cases that a splice must get right, each against every wire API."""

import copy
import threading

import httpx
import pytest

from ctxproxy.testing.model import Say, shell, write
from tests.support.project import eventually
from tests.support.talkers import Refused


def test_a_rewind_holds_for_every_later_call_and_keeps_the_cache(live_agent, model):
    live, agent = live_agent
    kept = model.calls[3].input_tokens
    live.ctx("rewind", "3", "--yes")
    assert live.written() == ["a", "b"]
    live.writing_turns(agent, "d")
    assert model.calls[-2].cache_read_tokens >= kept - 128
    live.writing_turns(agent, "e")
    assert live.seen() == ["a", "b", "d", "e"]
    assert "c.txt" not in model.last.text
    assert [turn["ref"] for turn in live.json("log")] == ["4", "3", "2", "1"]


def test_a_rewind_to_a_step_keeps_the_earlier_steps_of_its_turn(every_api, model):
    agent = every_api.start()
    model.on("Two files.", Say(calls=[write("x.txt", "x")]), Say(calls=[write("y.txt", "y")]), Say("Both."))
    agent.say("Two files.")
    plan = every_api.json("rewind", "1.2", "--yes")
    assert (plan["turns_dropped"], plan["dropped_prompt"], every_api.written()) == (0, None, ["x"])
    agent.say("Next.")
    assert "x.txt" in model.last.text
    assert "y.txt" not in model.last.text
    assert [frame["ref"] for frame in every_api.json("frames")] == ["1.1", "2.1"]


def test_a_rewind_to_the_very_start(live_agent):
    live, agent = live_agent
    live.ctx("rewind", "1", "--yes")
    assert live.json("log") == []
    live.writing_turns(agent, "d")
    assert live.seen() == live.written() == ["d"]
    assert len(live.json("sessions")) == 1


@pytest.mark.parametrize("merged", [False, True])
@pytest.mark.parametrize("fault", [Say(status=529), Say("Half an answer", cut=True)], ids=["overloaded", "cut"])
def test_a_popped_prompt_that_got_no_answer_goes(live_agent, model, fault, merged):
    live, agent = live_agent
    model.on("Write doom.", fault)
    with pytest.raises((Refused, httpx.TransportError)):
        agent.say("Write doom.")
    assert live.json("rewind", "last", "--yes")["dropped_prompt"] == "Write doom."
    model.on("Write d.")
    agent.type("Write d.")
    if merged:
        agent.merge_last_two()
    agent.work()
    assert live.seen() == ["a", "b", "c", "d"]
    assert live.prompts()[-1] == "Write d."


def test_results_of_popped_calls_are_answered_by_the_proxy(live_agent, model):
    live, agent = live_agent
    model.on("Slow.", Say(calls=[shell("touch late.txt")]))
    agent.type("Slow.")
    agent.ask()
    assert "agent-working" in live.warnings("4")
    live.ctx("rewind", "4", "--yes")
    calls = len(model.calls)
    agent.report(agent.run_tools())
    assert "rewound" in agent.work()
    assert len(model.calls) == calls
    assert live.written() == ["a", "b", "c"]
    live.writing_turns(agent, "d")
    assert live.seen() == ["a", "b", "c", "d"]
    assert "rewound" not in model.last.text
    assert "late.txt" not in model.last.text
    assert [frame["kind"] for frame in live.json("frames", "--all")].count("local") == 1


def test_results_of_popped_calls_go_when_they_come_with_a_new_prompt(live_agent, model):
    live, agent = live_agent
    model.on("Slow.", Say(calls=[shell("touch half.txt")]))
    agent.type("Slow.")
    agent.ask()
    agent.run_tools()
    live.ctx("rewind", "last", "--yes")
    live.write("mine.txt", "after the rewind")
    agent.interrupt()
    live.writing_turns(agent, "d")
    assert live.seen() == ["a", "b", "c", "d"]
    assert "Interrupted" not in model.last.text
    assert live.written() == ["a", "b", "c", "d", "mine"]


def test_a_rewind_while_the_answer_is_on_its_way(live_agent, model):
    live, agent = live_agent
    gate = threading.Event()
    model.on("Slow.", Say(calls=[write("late.txt", "late")], gate=gate))
    answers = []
    working = threading.Thread(target=lambda: answers.append(agent.say("Slow.")))
    working.start()
    eventually(lambda: len(live.json("frames")) == 7 and live.json("frames")[-1]["snapshot"])
    assert live.json("sessions")[0]["state"] == "working"
    live.ctx("rewind", "3", "--yes")
    gate.set()
    working.join()
    assert "rewound" in answers[0]
    assert live.written() == ["a", "b"]
    live.ctx("undo", "--yes")
    assert live.written() == ["a", "b", "c", "late"]


@pytest.mark.parametrize("call_between", [False, True])
def test_splices_compose(live_agent, call_between):
    live, agent = live_agent
    live.ctx("rewind", "3", "--yes")
    if call_between:
        live.writing_turns(agent, "d")
    live.ctx("rewind", "2", "--yes")
    live.writing_turns(agent, "e")
    assert live.seen() == live.written() == ["a", "e"]


def test_the_agents_own_rewind_to_inside_the_popped_span(live_agent):
    live, agent = live_agent
    live.ctx("rewind", "2", "--yes")
    agent.go_back(1)
    live.writing_turns(agent, "d")
    assert live.seen() == ["a", "d"]


def test_the_agents_own_rewind_to_before_the_span_is_a_new_branch(live_agent):
    live, agent = live_agent
    live.ctx("rewind", "3", "--yes")
    agent.go_back(2)
    live.writing_turns(agent, "d")
    assert live.seen() == ["a", "d"]
    assert live.prompts() == ["Write a.", "Write d."]
    turns = {turn["prompt"]: turn for turn in live.json("log", "--all")}
    assert turns["Write b."]["parent"] == turns["Write d."]["parent"] == turns["Write a."]["frame"]


def test_moving_to_a_branch_that_the_agent_no_longer_holds(live_agent):
    live, agent = live_agent
    tip = live.json("frames")[-1]["id"]
    agent.go_back(2)
    live.writing_turns(agent, "d")
    live.ctx("rewind", f"{tip}+", "--yes")
    assert live.written() == ["a", "b", "c"]
    live.writing_turns(agent, "e", "f")
    assert live.seen() == ["a", "b", "c", "e", "f"]


def test_undo_after_a_new_turn_must_be_named_and_leaves_that_turn_as_a_branch(live_agent):
    live, agent = live_agent
    op = live.json("rewind", "2", "--yes")["op"]
    live.writing_turns(agent, "d")
    assert f"ctxproxy undo {op}" in live.ctx("undo", "--yes", status=1).stderr
    assert live.json("undo", op, "--yes")["turns_dropped"] == 1
    live.writing_turns(agent, "e")
    assert live.seen() == live.written() == ["a", "b", "c", "e"]
    assert "Write d." in [turn["prompt"] for turn in live.json("log", "--all")]


def test_a_rewind_holds_after_the_agent_is_quit_and_resumed(live_agent):
    live, agent = live_agent
    live.stop()
    live.ctx("rewind", "2", "--yes")
    live.writing_turns(live.start(resuming=agent), "d")
    assert live.seen() == ["a", "d"]
    assert len(live.json("sessions")) == 1


def test_a_retry_is_not_a_new_step(every_api, model):
    agent = every_api.start()
    model.on("Flaky.", Say(calls=[shell("true")], status=529, times=2), Say("Fine.", status=500, times=1))
    agent.type("Flaky.")
    for _ in range(3):
        with pytest.raises(Refused):
            agent.work()
    agent.work()
    assert [(frame["ref"], frame["status"]) for frame in every_api.json("frames")] == [("1.1", 200), ("1.2", 200)]
    assert len(every_api.json("frames", "--all")) == 5
    assert len(every_api.json("sessions")) == len(every_api.json("log", "--all")) == 1


def test_repeated_prompts_and_answers_are_told_apart(every_api, model):
    agent = every_api.start()
    model.on("continue", Say("Done."))
    for _ in range(4):
        agent.say("continue")
    every_api.ctx("rewind", "3", "--yes")
    agent.say("continue")
    assert model.last.prompts == every_api.prompts() == ["continue"] * 3


def test_two_agents_with_the_same_first_prompt_are_two_sessions(every_api, model):
    first, second = every_api.start(), every_api.another()
    model.on("Hello.", Say("Hi."))
    for prompt in ("Write a.", "Write b.", "Write c.", "Write d."):
        model.on(prompt)
    for agent, prompt in [(first, "Hello."), (second, "Hello."), (first, "Write a."), (second, "Write b.")]:
        agent.say(prompt)
    sessions = {every_api.prompts("--session", each["id"])[-1]: each["id"] for each in every_api.json("sessions")}
    assert sessions.keys() == {"Write a.", "Write b."}
    assert "--session" in every_api.ctx("rewind", "2", "--yes", status=1).stderr
    every_api.ctx("rewind", "2", "--yes", "--session", sessions["Write a."])
    first.say("Write c.")
    assert every_api.seen() == ["Hello", "c"]
    second.say("Write d.")
    assert every_api.seen() == ["Hello", "b", "d"]


def test_a_conversation_that_began_without_us(live_agent, tmp_path):
    live, agent = live_agent
    live.stop()
    live.settings["CTXPROXY_HOME"] = str(tmp_path / "other-state")
    agent = live.start(resuming=agent)
    if hasattr(agent, "_held"):
        agent._held.clear()
    live.writing_turns(agent, "d")
    assert live.prompts() == ["Write a.", "Write b.", "Write c.", "Write d."]
    plan = live.json("rewind", "2", "--yes")
    assert (plan["turns_dropped"], [each["path"] for each in plan["files"]]) == (3, ["d.txt"])
    assert [warning["kind"] for warning in plan["warnings"]] == ["not-captured"]
    live.writing_turns(agent, "e")
    assert live.seen() == ["a", "e"]


def test_a_summary_request_that_quotes_popped_turns_raises_an_alert(every_api, model):
    agent = every_api.start()
    agent.say("Tell me the secret plan.")
    every_api.ctx("rewind", "1", "--yes")
    every_api.another().say("Summarise:\nUser: Tell me the secret plan.\nAssistant: Done: Tell me the secret plan.")
    assert eventually(lambda: every_api.json("alerts"))[0]["kind"] == "summary"


def test_with_no_rule_in_force_the_agents_own_bytes_go_upstream(live_agent, model):
    live, agent = live_agent
    agent.go_back(1)
    agent.type("Write d.")
    body = copy.deepcopy(agent.body())
    agent.ask()
    assert model.last.raw == agent.http.build_request("POST", agent.url, json=body).content
    assert not any(frame["spliced"] for frame in live.json("frames", "--all"))


def test_show_gives_back_what_went_upstream_and_what_the_agent_sent(live_agent, model):
    live, agent = live_agent
    live.ctx("rewind", "2", "--yes")
    agent.type("Next.")
    sent = copy.deepcopy(agent.body())
    agent.ask()
    assert live.json("show", "2", "--request") == model.last.body != sent
    assert live.json("show", "2", "--sent") == sent


def test_a_note_reaches_the_model_in_the_same_place_on_every_call(live_agent, model):
    live, agent = live_agent
    live.ctx("rewind", "3", "--yes", "--note", "c is the wrong letter")
    live.writing_turns(agent, "d")
    before = model.last
    live.writing_turns(agent, "e")
    assert model.last.text.startswith(before.text)
    assert model.last.text.count("c is the wrong letter") == 1
    assert before.text.index("Write b.") < before.text.index("wrong letter") < before.text.index("Write d.")


def test_a_token_count_is_spliced_and_is_no_step(live, model):
    agent = live.start()
    live.writing_turns(agent, "a", "b")
    live.ctx("rewind", "2", "--yes")
    body = {key: agent.body()[key] for key in ("model", "system", "tools", "messages")}
    agent.post(body, f"{agent.url}/count_tokens")
    assert model.calls[-1].prompts == ["Write a."]
    assert [frame["kind"] for frame in live.json("frames", "--all")] == ["main"] * 4 + ["side"]
    assert live.prompts() == ["Write a."]
