"""Fork twice, run both, compare, pick one and carry on in the original, with each real agent."""

import json
import re
from pathlib import Path

import pytest

from ctxproxy.testing.model import Say, shell, write
from tests.support.turns import prompt, with_agents

pytestmark = pytest.mark.agents


@with_agents("claude", "codex", "gemini", "pi", "opencode", "claude-threads")
def test_fork_compare_pick(project, model, turns, kind):
    with project.agent(kind) as original:
        turns.play(original, "apple", "berry")
        forks = project.json("fork", "-n", "2")
        folders = [Path(fork["dir"]) for fork in forks]
        for folder, name in zip(folders, ("left", "right"), strict=True):
            # The model goes on using the path that it knows from the history.
            calls = [write(f"{project.dir}/{name}.txt", f"{name}\n"), shell(f"cd {project.dir} && touch {name}.flag")]
            model.on(prompt(name), Say(calls=calls), Say(f"Wrote {name}."))
            with project.agent(kind, cwd=folder, home=project.root / f"home-{name}") as agent:
                assert agent.say(prompt(name)) == f"Wrote {name}."
            assert turns.seen() == turns.written(folder) == ["apple", "berry", name]
            assert (folder / f"{name}.flag").exists()
        assert turns.written() == ["apple", "berry"]
        assert not list(project.dir.glob("*.flag"))

        compared = project.json("compare", "--check", "test -e right.txt")
        assert [(row["turns"], row["answer"], row["check"]["passed"]) for row in compared] == [
            (1, "Wrote left.", False),
            (1, "Wrote right.", True),
        ]
        plan = project.json("pick", forks[1]["name"], "--yes")
        assert [each["path"] for each in plan["files"]] == ["right.flag", "right.txt"]
        model.on(prompt("then"), Say(calls=[write(f"{folders[1]}/then.txt", "then\n")]), Say("Wrote then."))
        original.say(prompt("then"))
        assert turns.seen() == turns.logged() == turns.written() == ["apple", "berry", "right", "then"]
        assert [turns.written(folder)[2:] for folder in folders] == [["left"], ["right"]]
    assert project.json("alerts") == []


@with_agents()
def test_try_runs_the_agent_headless_in_each_fork(project, model, turns, kind):
    env = kind.prepare_home(project.home, project.dir)
    turns.script("apple")
    project.ctx("run", "--", *kind.one_turn_argv(prompt("apple")), env=env)
    for name in ("left", "right"):
        turns.script(name)
    permission = ["--", "--yolo"] if kind.name == "gemini" else []
    tried = project.json("fork", "--try", prompt("left"), "--try", prompt("right"), *permission, env=env)
    assert [(row["prompt"], row["answer"], row["status"]) for row in tried] == [
        (prompt(name), f"Wrote {name}.", 0) for name in ("left", "right")
    ]
    assert [turns.written(Path(row["dir"])) for row in tried] == [["apple", "left"], ["apple", "right"]]
    assert [row["denied"] for row in tried] == [[], []]
    assert turns.seen()[0] == "apple"
    assert turns.written() == ["apple"]


def without_permissions(home):
    """Takes out of the agents' settings what lets them write unasked."""
    for file in (*home.glob(".claude/settings.json"), *home.glob(".codex/config.toml"), *home.rglob("opencode.json")):
        text = re.sub(r'"permissions": \{.*?\},?', "", file.read_text()).replace("danger-full-access", "read-only")
        file.write_text(text.replace('"permission": "allow"', '"permission": "ask"'))


@with_agents("claude", "codex", "gemini", "opencode")
def test_try_says_when_the_agent_was_denied_its_tools(project, model, turns, kind):
    env = kind.prepare_home(project.home, project.dir)
    turns.script("apple")
    project.ctx("run", "--", *kind.one_turn_argv(prompt("apple")), env=env)
    without_permissions(project.home)
    if kind.name == "gemini":
        model.on(prompt("left"), Say("I have no tool for that."))
    else:
        turns.script("left")
    done = project.ctx("fork", "--json", "--try", prompt("left"), env=env)
    (row,) = json.loads(done.stdout)
    assert turns.written(Path(row["dir"])) == ["apple"]
    assert row["denied"], model.last.results
    assert "fork-1: the agent was denied" in done.stderr
