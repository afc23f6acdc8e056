"""The agents' own terminal UIs under `ctxproxy run`, with a rewind typed into the chat."""

from contextlib import nullcontext

import pytest

from tests.support.agents import Terminal, codex_daemon
from tests.support.project import CTXPROXY
from tests.support.turns import prompt, with_agents

pytestmark = pytest.mark.agents


@with_agents()
def test_a_rewind_from_the_chat(project, model, turns, kind):
    env = kind.prepare_home(project.home, project.dir)
    argv = [*CTXPROXY, "run", "--", *kind.terminal_argv()]
    # A daemon that is already up knows nothing of the proxy.
    daemon = codex_daemon(project.dir, env) if kind.name == "codex" else nullcontext()
    with daemon, Terminal(argv, project.dir, env | project.settings, rows=100) as terminal:
        terminal.wait_for(kind.terminal_ready)

        def say(name):
            turns.script(name)
            terminal.type(prompt(name))
            terminal.wait_for(f"Wrote {name}.")

        say("apple")
        say("secret")
        terminal.type("ctx diff last")
        terminal.wait_for("+++ b/secret.txt")
        terminal.type("ctx rewind 2")
        assert "secret.txt  +0 -1" in terminal.wait_for("Go ahead?")
        assert turns.written() == ["apple", "secret"]
        terminal.type("yes")
        terminal.wait_for("takes it back")
        since = len(model.calls)
        say("berry")
    assert turns.seen() == turns.logged() == turns.written() == ["apple", "berry"]
    assert turns.leaked("secret", since) == []
    assert [call for call in model.calls if "ctx rewind" in call.text or "ctx diff" in call.text] == []
