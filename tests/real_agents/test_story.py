"""The whole story with each real agent, in one long-lived process."""

import pytest

from ctxproxy.testing.model import Say, edit, read, shell, write
from tests.support.agents import AGENTS, VARIANTS
from tests.support.project import BIG_LOG, eventually

pytestmark = pytest.mark.agents
EVERY = AGENTS | VARIANTS


@pytest.mark.parametrize("name", EVERY)
def test_record_alert_rewind_undo_replay(project, model, name):
    project.settings["CTXPROXY_BLOAT_TOKENS"] = "6000"
    project.write("build.log", BIG_LOG)
    project.commit()
    model.on("First: say hello.", Say("Hello there."))
    model.on("Second: write a plan.", Say(calls=[write("plan.md", "the plan\n")]), Say("Planned."))
    model.on("Third: why is it slow?", Say(calls=[read("build.log")]), Say(calls=[shell("rm -r src")]), Say("Gone."))
    model.on(
        "Fourth: be careful.",
        Say(calls=[read("app.py")]),
        Say(calls=[edit("app.py", '    return "hello"', '    return "hi"')]),
        Say("Edited."),
    )
    model.on("Fifth: go on.")
    model.on("Another way?")
    with project.agent(EVERY[name]) as agent:
        agent.say("First: say hello.")
        agent.say("Second: write a plan.")
        before_third = project.tree()
        kept_tokens = model.last.input_tokens
        agent.say("Third: why is it slow?")
        after_third = project.tree()
        assert "src/lib.py" not in after_third
        assert [(turn["ref"], turn["steps"]) for turn in project.json("log")] == [("3", 3), ("2", 2), ("1", 1)]

        (alert,) = eventually(lambda: project.json("alerts"))
        assert (alert["kind"], alert["ref"]) == ("bloat", "3.1")
        assert "build.log" in alert["message"]

        plan = project.json("rewind", "3", "--yes")
        assert (plan["turns_dropped"], plan["dropped_prompt"], plan["warnings"]) == (1, "Third: why is it slow?", [])
        assert plan["files"] == [{"path": "src/lib.py", "status": "added", "added": 1, "removed": 0}]
        assert project.tree() == before_third

        project.ctx("undo", "--yes")
        assert project.tree() == after_third
        project.ctx("redo", "--yes")

        calls = len(model.calls)
        assert agent.say("Fourth: be careful.") == "Edited."
        assert '"hi"' in project.read("app.py")
        first = next(call for call in model.calls[calls:] if not call.side)
        assert first.prompts == ["First: say hello.", "Second: write a plan.", "Fourth: be careful."]
        assert first.cache_read_tokens >= 0.9 * kept_tokens
        assert not any("compiling module" in call.text or "Third:" in call.text for call in model.calls[calls:])
        assert project.prompts() == first.prompts

        rewind = project.json("ops")[-1]["id"]
        project.ctx("undo", rewind, "--yes")
        assert project.tree() == after_third
        agent.say("Fifth: go on.")
        assert model.last.prompts == [
            "First: say hello.",
            "Second: write a plan.",
            "Third: why is it slow?",
            "Fifth: go on.",
        ]
        assert "compiling module" in model.last.text
        assert not any(call.dropped_thinking for call in model.calls)

        if "signed-in" in name:
            assert "sign-in" in project.ctx("replay", "2", status=1).stderr
        else:
            answers = project.json("replay", "2", "--prompt", "Another way?", "-n", "3")
            assert [answer["text"] for answer in answers] == ["Done: Another way?"] * 3
            assert model.last.prompts == ["First: say hello.", "Another way?"]
    assert len(project.json("sessions")) == len(project.json("alerts")) == 1
    project.check_health()
