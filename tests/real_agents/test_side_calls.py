"""Side calls that quote the conversation as text, after a rewind."""

import json
from contextlib import contextmanager

import pytest

from ctxproxy.testing.model import Say, shell, tool
from tests.support.agents import Terminal
from tests.support.agents.base import write_once
from tests.support.project import CTXPROXY, eventually
from tests.support.turns import prompt, with_agents

pytestmark = pytest.mark.agents

REVIEWED = """\
approval_policy = "on-request"
approvals_reviewer = "auto_review"
sandbox_mode = "workspace-write"
check_for_update_on_startup = false
features.plugins = false
projects.{cwd}.trust_level = "trusted"
"""


@contextmanager
def started(project, kind, *options, ready=None):
    env = kind.prepare_home(project.home, project.dir) | project.settings
    with Terminal([*CTXPROXY, "run", "--", *kind.terminal_argv(), *options], project.dir, env, rows=100) as terminal:
        terminal.wait_for(ready or kind.terminal_ready)
        yield terminal


def say(terminal, turns, *names):
    for name in names:
        turns.script(name)
        terminal.type(prompt(name))
        terminal.wait_for(f"Wrote {name}.")


def call_with(model, since, cue):
    return eventually(lambda: [call for call in model.calls[since:] if cue in call.system + call.text])[-1]


@pytest.mark.parametrize(
    ("kind", "command", "cue"),
    [
        ("claude", "/rename", "kebab-case name"),
        ("codex", "/rename", "Recent conversation messages"),
        ("codex", "/recap", "\nConversation:\n"),
    ],
    indirect=["kind"],
)
def test_a_name_or_a_recap(project, model, turns, kind, command, cue):
    with started(project, kind) as terminal:
        say(terminal, turns, "apple", "secret")
        project.ctx("rewind", "2", "--yes")
        since = len(model.calls)
        terminal.type(command)
        call = call_with(model, since, cue)
    assert "Write apple now." in call.text and "Wrote apple." in call.text
    assert turns.leaked("secret", since) == []


@with_agents("gemini")
def test_the_title_at_the_next_start(project, model, turns, kind):
    with started(project, kind) as terminal:
        say(terminal, turns, "apple", "secret")
        terminal.type("ctx rewind 2 --yes")
        terminal.wait_for("takes it back")
        since = len(model.calls)
        say(terminal, turns, "berry")
    with started(project, kind):
        call = call_with(model, since, "primary intent")
    assert "Write apple now." in call.text and "User: Write berry now." in call.text
    assert call.text.endswith("Summary (max 80 chars):")
    assert "secret" not in call.text and "ctx" not in call.text.replace("ctxproxy/", "")
    assert turns.leaked("secret", since) == []


@with_agents("claude", "codex")
def test_the_check_of_a_command_sees_no_dropped_turn_and_all_of_that_command(project, model, turns, kind):
    if kind.name == "codex":
        write_once(project.home / ".codex/config.toml", REVIEWED.format(cwd=json.dumps(str(project.dir))))
        options, ready, cue = (), None, "judging one planned"
    else:
        write_once(project.home / ".claude/settings.json", {"skipAutoPermissionPrompt": True})
        options, ready, cue = ("--permission-mode", "auto"), "auto mode", "security monitor"

    def running(word):
        command = f"""python3 -c 'print("{word}")'"""
        escalated = {"cmd": command, "sandbox_permissions": "require_escalated", "justification": "It is needed."}
        script = f"text(await tools.exec_command({json.dumps(escalated)}))"
        return Say(calls=[tool("exec", script) if kind.name == "codex" else shell(command)])

    model.on(prompt("secret"), running("hidden_word"), running("same_word"), Say("Wrote secret."))
    model.on(prompt("berry"), running("same_word"), Say("Wrote berry."))
    with started(project, kind, *options, ready=ready) as terminal:
        terminal.type(prompt("secret"))
        if kind.name == "claude":
            terminal.wait_for("enter to continue")
            eventually(lambda: terminal.press("Enter") or "enter to continue" not in terminal.screen())
        terminal.wait_for("Wrote secret.")
        project.ctx("rewind", "1", "--yes")
        since = len(model.calls)
        terminal.type(prompt("berry"))
        terminal.wait_for("Wrote berry.")
    check = call_with(model, since, cue)
    assert "same_word" in check.text.rpartition("Write berry now.")[2]
    assert "hidden_word" not in check.text
    assert turns.leaked("secret", since) == []
    assert "same_word" in model.last.results[-1]


@with_agents("gemini")
def test_the_topic_of_a_dropped_turn_leaves_the_system_prompt(project, model, turns, kind):
    topic = tool("update_topic", {"title": "A hidden topic", "summary": "It is set.", "strategic_intent": "To set it."})
    model.on("Set a topic.", Say(calls=[topic]), Say("Set."))
    with project.agent(kind) as agent:
        turns.play(agent, "apple")
        agent.say("Set a topic.")
        # A change of mode makes it rebuild the system prompt.
        agent.call("session/set_mode", sessionId=agent.session, modeId="autoEdit")
        turns.play(agent, "berry")
        assert "A hidden topic" in model.last.system
        project.ctx("rewind", "3", "--yes")
        turns.play(agent, "cherry")
        assert "A hidden topic" in model.last.system
        project.ctx("rewind", "2", "--yes")
        since = len(model.calls)
        turns.play(agent, "date")
    assert [call for call in model.calls[since:] if "hidden topic" in call.system + call.text] == []
