"""A real agent commits, and a rewind takes the commit back."""

import pytest

from ctxproxy.testing.model import Say, shell, write
from tests.support.turns import prompt, with_agents

pytestmark = pytest.mark.agents


@with_agents("claude")
def test_it_commits_twice_and_one_turn_is_rewound(project, model, turns, kind):
    project.git("config", "user.name", "Test")
    project.git("config", "user.email", "test@example.invalid")
    with project.agent(kind) as agent:
        for name in ("apple", "berry"):
            # As Claude Code writes its messages.
            command = f"git add {name}.txt && git commit -m \"$(cat <<'EOF'\nAdd {name}\n\nIt's ripe.\nEOF\n)\""
            answers = Say(calls=[write(f"{name}.txt", f"{name}\n")]), Say(calls=[shell(command)]), Say("Committed.")
            model.on(prompt(name), *answers)
            agent.say(prompt(name))
        assert project.git("log", "--format=%s").splitlines() == ["Add berry", "Add apple", "Work"]
        plan = project.json("rewind", "last", "--yes")
        assert ([each["ref"] for each in plan["git"]], plan["warnings"]) == (["refs/heads/main"], [])
        assert project.git("log", "--format=%s").splitlines() == ["Add apple", "Work"]
        assert project.git("status", "--short") == ""
        turns.play(agent, "cherry")
        assert turns.seen() == turns.written() == ["apple", "cherry"]
