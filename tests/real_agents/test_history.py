"""Asking the history of a real agent's work."""

from contextlib import suppress

import psutil
import pytest

from ctxproxy.testing.model import Say, shell
from tests.support.turns import prompt, with_agents

pytestmark = pytest.mark.agents


@with_agents("claude")
def test_blame_bisect_and_a_server_left_running(project, model, turns, kind):
    note = project.root / "pid"
    project.write("serve.sh", f"nohup sleep 305 > /dev/null 2>&1 & echo $! > {note}\n")
    with project.agent(kind) as agent:
        turns.play(agent, "apple")
        model.on(prompt("berry"), Say(calls=[shell("echo berry >> apple.txt; sh serve.sh")]), Say("Serving."))
        agent.say(prompt("berry"))
        server = psutil.Process(int(note.read_text()))
        try:
            warnings = project.json("rewind", "1", "--dry-run")["warnings"]
        finally:
            with suppress(psutil.Error):
                server.kill()
        assert [each["message"] for each in warnings if each["kind"] == "still-running"] == [
            f"Step 2.1 started `sleep 305`, which is still running. To end it: `kill {server.pid}`"
        ]
        assert [line["prompt"] for line in project.json("blame", "apple.txt")] == [prompt("apple"), prompt("berry")]
        assert project.json("bisect", "--check", "! grep -qs berry apple.txt")["ref"] == "2.1"
