from pathlib import Path

import pytest

from ctxproxy.testing.model import Say, read, subagent, write
from tests.sharing.kit import ENV_FILE, PASSWORD, text_of
from tests.support.agents import AGENTS
from tests.support.project import Project, eventually

pytestmark = pytest.mark.agents


@pytest.mark.parametrize("name", AGENTS)
def test_a_colleagues_agent_goes_on_from_an_imported_step(project, model, name):
    project.write("settings.txt", ENV_FILE)
    project.write(".gitignore", "*.cfg\n")
    project.write("old.cfg", "IGNORED old\n")
    calls = read("settings.txt"), read("old.cfg"), write("new.cfg", "IGNORED new\n"), write("a.txt", "a\n")
    model.on("First: look.", *(Say(calls=[call]) for call in calls), Say("Done."))
    model.on("Dropped: pry.", Say(calls=[write("pried.txt", "PRIED\n")]), Say("PRIED it open."))
    model.on("Second: more.", Say(calls=[write("b.txt", "b\n")]), Say("Done."))
    model.on("Other: go on.", Say("Gone on."))
    with project.agent(AGENTS[name]) as agent:
        agent.say("First: look.")
        agent.say("Dropped: pry.")
        project.ctx("rewind", "2", "--yes")
        agent.say("Second: more.")
    assert project.json("export", project.root / "story.ctx")["secrets_masked"] == 1
    assert not any(each in text_of(project.root / "story.ctx") for each in ("Dropped: pry", "PRIED", "IGNORED"))

    (project.root / "colleague").mkdir()
    colleague = Project(project.root / "colleague", model)
    colleague.ctx("import", project.root / "story.ctx")
    folder, calls = Path(colleague.json("fork", "2")[0]["dir"]), len(model.calls)
    with colleague.agent(AGENTS[name], cwd=folder) as agent:
        assert agent.say("Other: go on.") == "Gone on."
    first = next(call for call in model.calls[calls:] if not call.side)
    assert first.prompts == ["First: look.", "Other: go on."]
    assert "MASKED-SECRET-1" in first.text and PASSWORD not in first.text
    assert (folder / "a.txt").exists() and not (folder / "b.txt").exists()
    colleague.check_health()


def test_a_subagents_calls_and_changes_move_with_its_step(project, model):
    model.on("Delegate it.", Say(calls=[subagent("Task: write a file.")]), Say("Delegated."))
    model.on("Task: write a file.", Say(calls=[write("a.txt", "a\n")]), Say("Written."))
    with project.agent(AGENTS["claude"]) as agent:
        agent.say("Delegate it.")
        eventually(lambda: len(project.json("frames")[0]["subagent_frames"]) == 2)
    before = project.json("frames")[0]
    project.ctx("export", project.root / "story.ctx")
    project.ctx("import", project.root / "story.ctx")
    after = project.json("frames", "--session", "story")[0]
    assert len(after["subagent_frames"]) == len(before["subagent_frames"]) == 2
    assert [each["path"] for each in after["files"]] == ["a.txt"]
