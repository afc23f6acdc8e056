"""Compaction before and after a rewind, with each real agent."""

import pytest

from tests.support.turns import with_agents

pytestmark = pytest.mark.agents


@with_agents("claude", "codex", "gemini", "pi", "opencode", "claude-threads")
def test_popped_turns_do_not_come_back_with_a_summary(project, model, turns, kind):
    with project.agent(kind) as agent:
        turns.play(agent, "apple", "berry")
        turns.play(agent, "secret", input_tokens=None if agent.offers("compact") else agent.full_window)
        project.ctx("rewind", "3", "--yes")
        since = len(model.calls)
        if agent.offers("compact"):
            agent.compact()
        turns.play(agent, "date", "elder")
        assert "[[summary: " in model.last.text
        assert "Write apple now." in model.last.text
        assert turns.leaked("secret", since) == []
        assert "secret.txt" not in model.last.text
        assert "read the full transcript" not in model.last.text
        assert turns.logged() == ["apple", "berry", "date", "elder"]

        project.ctx("rewind", "2", "--yes")
        turns.play(agent, "fig", "grape")
        assert "[[summary: " not in model.last.text
        assert turns.seen() == turns.written() == ["apple", "fig", "grape"]
        assert "Wrote apple." in model.last.text
    assert len(project.json("sessions")) == 1
    assert "compaction" in [frame["kind"] for frame in project.json("frames", "--all")]
    assert [alert for alert in project.json("alerts") if alert["kind"] != "window"] == []


@with_agents("claude", "codex", "pi", "opencode")
def test_a_rewind_right_after_a_compaction_drops_the_summary(project, model, turns, kind):
    with project.agent(kind) as agent:
        turns.play(agent, "apple", "berry", "secret")
        agent.compact()
        project.ctx("rewind", "3", "--yes")
        since = len(model.calls)
        turns.play(agent, "date")
        assert turns.seen() == turns.logged() == ["apple", "berry", "date"]
        agent.compact()
        turns.play(agent, "elder")
        assert "Write berry now." in model.last.text
        assert turns.leaked("secret", since) == []
        assert turns.logged() == ["apple", "berry", "date", "elder"]


@with_agents("claude", "codex", "pi", "opencode")
def test_turn_numbers_carry_on_across_an_automatic_compaction(project, model, turns, kind):
    with project.agent(kind) as agent:
        turns.play(agent, "apple")
        turns.play(agent, "berry", input_tokens=agent.full_window)
        turns.play(agent, "cherry", "secret")
        project.ctx("rewind", "4", "--yes")
        turns.play(agent, "date")
    assert "[[summary: " in model.last.text
    assert "secret" not in model.last.text
    assert turns.logged() == turns.written() == ["apple", "berry", "cherry", "date"]
