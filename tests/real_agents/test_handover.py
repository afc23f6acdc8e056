"""Each real agent hands a conversation over, and takes one over."""

import json
from pathlib import Path

import pytest

from tests.support.agents import AGENTS
from tests.support.turns import prompt

pytestmark = pytest.mark.agents
RING = [("claude", "codex"), ("codex", "gemini"), ("gemini", "opencode"), ("opencode", "pi"), ("pi", "claude")]


def env_of(project, *names, folder=None):
    return {k: v for name in names for k, v in AGENTS[name].prepare_home(project.home, folder or project.dir).items()}


@pytest.mark.parametrize(("first", "second"), RING)
def test_hand_over_and_pick_back(project, model, turns, first, second):
    with project.agent(AGENTS[first]) as original:
        turns.play(original, "apple", "berry")
        (fork,) = project.json("fork", "--agent", second)
        folder = Path(fork["dir"])
        with project.agent(AGENTS[second], cwd=folder, home=project.root / "other-home") as heir:
            turns.play(heir, "cherry")
        assert turns.seen() == turns.written(folder) == ["apple", "berry", "cherry"]
        assert model.last.text.count("Wrote berry.") == 1
        project.ctx("pick", fork["name"], "--yes")
        turns.play(original, "date")
    assert turns.seen() == turns.logged() == turns.written() == ["apple", "berry", "cherry", "date"]
    assert [turn["agent"] for turn in project.json("log")] == [first, second, first, first]
    assert second in project.ctx("log").stdout
    assert project.json("alerts") == []


def test_three_agents_race_from_one_context(project, model, turns):
    env = env_of(project, "claude", "codex", "gemini")
    turns.script("apple")
    project.ctx("run", "--", *AGENTS["claude"].one_turn_argv(prompt("apple")), env=env)
    turns.script("berry")
    agents = ["--agent", "claude", "--agent", "codex", "--agent", "gemini --yolo"]
    rows = json.loads(
        project.ctx("fork", "--json", "--try", prompt("berry"), *agents, "--check", "test -e berry.txt", env=env).stdout
    )
    assert [(row["agent"], row["answer"], row["check"]["passed"]) for row in rows] == [
        (name, "Wrote berry.", True) for name in ("claude", "codex", "gemini")
    ]
    assert all(row["cost_usd"] and row["seconds"] for row in rows)
    assert all(call.prompts[0] == prompt("apple") for call in model.calls if call.prompts and not call.side)
    assert "gemini," in project.ctx("compare").stdout
