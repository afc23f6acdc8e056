"""Clients that trim, prune or add to their own history, each against every wire API."""

import pytest

from ctxproxy.testing.model import Say, shell
from tests.support.talkers import Refused


@pytest.mark.parametrize("summary", [None, "So far: some files were written."])
def test_popped_turns_stay_out_when_a_script_trims_its_history(every_api, model, summary):
    agent = every_api.start()
    for name in "abcde":
        model.on(f"Write {name}.", Say(f"I wrote {name}.", thinking=False))
    for name in "abc":
        agent.say(f"Write {name}.")
    every_api.ctx("rewind", "3", "--yes")
    agent.forget_all_but(2, summary)
    agent.say("Write d.")
    assert every_api.seen() == ["b", "d"]
    assert every_api.prompts() == ["Write a.", "Write b.", "Write d."]
    every_api.ctx("rewind", "2", "--yes")
    agent.say("Write e.")
    assert every_api.seen() == ["a", "e"]
    assert "So far" not in model.last.text


@pytest.mark.slow
def test_a_popped_prompt_goes_when_it_is_joined_to_the_next_as_one_text(live_agent, model):
    live, agent = live_agent
    model.on("Write doom.", Say(status=529))
    with pytest.raises(Refused):
        agent.say("Write doom.")
    live.ctx("rewind", "last", "--yes")
    agent.go_back(1)
    model.on("Write d.")
    agent.say("Write doom.\n\nWrite d.")
    live.writing_turns(agent, "e")
    assert live.seen() == ["a", "b", "c", "d", "e"]
    assert live.prompts()[3] == "Write d."


def test_popped_steps_stay_out_when_a_script_prunes_old_tool_calls(every_api, model):
    live, agent = every_api, every_api.start()
    model.on("Loop.", *(Say(calls=[shell(f"echo step{number}")], thinking=False) for number in range(1, 5)))
    agent.type("Loop.")
    ends = []
    for _ in range(4):
        agent.ask()
        agent.report(agent.run_tools())
        ends.append(len(agent.history))
    del agent.history[1 : ends[0]]
    live.ctx("rewind", "1.4", "--yes")
    agent.say("Next.")
    assert [f"step{number}" in model.last.text for number in range(1, 5)] == [False, True, True, False]
    assert [frame["ref"] for frame in live.json("frames")] == ["1.1", "1.2", "1.3", "2.1"]


def test_a_message_that_a_script_adds_to_each_call_and_then_removes(every_api, model):
    live, agent = every_api, every_api.start()

    def say(name):
        model.on(f"Write {name}.", Say(f"I wrote {name}.", thinking=False))
        agent.type(f"Write {name}.")
        at = len(agent.history)
        agent.history.append(agent.user(f"[The time is {len(model.calls)}]"))
        agent.ask()
        del agent.history[at]

    for name in "abc":
        say(name)
    live.ctx("rewind", "2", "--yes")
    say("d")
    assert live.seen() == ["a", "d"]
