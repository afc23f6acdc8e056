from pathlib import Path

import pytest

from ctxproxy.errors import UsageError
from ctxproxy.operations.evict import Evict
from ctxproxy.operations.fork import Fork
from ctxproxy.operations.mark import Mark
from ctxproxy.operations.pick import Pick
from ctxproxy.operations.replay import Replay
from ctxproxy.operations.request import StalePlan
from ctxproxy.operations.rewind import Rewind
from ctxproxy.operations.rm import Remove
from ctxproxy.operations.undo import Redo, Undo
from ctxproxy.project import Project
from ctxproxy.testing.model import Say, shell, write
from tests.support.project import tree_of


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        (Rewind, {"ref": "1", "only": "conversation", "exact": True}),
        (Rewind, {"ref": "1", "only": "conversation", "keep": ["a"]}),
        (Rewind, {"ref": "1", "only": "both"}),
        (Rewind, {"ref": "1", "only": "conversation", "paths": ["a"]}),
        (Rewind, {"ref": "1", "only": "files", "paths": "a"}),
        (Undo, {"keep": "a"}),
        (Redo, {"take": Path("a")}),
        (Fork, {"count": 0}),
        (Fork, {"here": True, "folder": Path("a")}),
        (Replay, {"ref": "1", "prompt": " "}),
        (Replay, {"ref": "1", "count": 101}),
        (Remove, {"sessions": []}),
    ],
)
def test_a_request_that_contradicts_itself_cannot_be_made(kind, fields):
    with pytest.raises(UsageError) as refusal:
        kind(**fields)
    assert isinstance(refusal.value, ValueError) and refusal.value.status == 2


def test_planning_changes_nothing_and_only_the_plan_that_was_seen_is_applied(live):
    live.writing_turns(live.start(), "a", "b")
    with live.app() as app:
        project = Project(app, str(live.dir))
        (fork,) = project.apply(Fork()).forks
        project.apply(Rewind("2"))

        def state():
            tables = ("sessions", "operations", "substitutions", "nodes", "marks")
            rows = [app.store.database.run(f"SELECT * FROM {table}").fetchall() for table in tables]
            return rows, live.tree(), tree_of(live.state / "forks"), len(live.model.calls)

        before, name = state(), fork.session.name
        for request in (Rewind("1"), Undo(), Evict("1"), Pick(name), Fork(), Replay("1"), Remove([name]), Mark("m")):
            plan = project.plan(request)
            assert plan.text() and not plan.applied
            assert project.plan(request).fingerprint == plan.fingerprint
            with pytest.raises(StalePlan):
                project.apply(request, confirmed="of another plan")
            assert state() == before, request


def test_a_dry_run_of_fork_or_replay_makes_nothing(live, model):
    live.writing_turns(live.start(), "a")
    calls = len(model.calls)
    plan = live.json("fork", "1", "-n", "2", "--dry-run")
    assert (plan["applied"], plan["names"]) == (False, ["fork-1", "fork-2"])
    assert [each["path"] for each in plan["files"]] == ["a.txt"]
    assert "Make 1 fork" in live.ctx("fork", "--dry-run").stdout
    assert "not empty" in live.ctx("fork", "--dry-run", "--dir", live.state, status=1).stderr
    plan = live.json("replay", "1", "-n", "3", "--dry-run")
    assert (plan["applied"], plan["calls"], plan["cost_usd"] > 0) == (False, 3, True)
    assert (len(live.json("sessions", "--all")), len(model.calls)) == (1, calls)
    live.stop()
    assert "ANTHROPIC_API_KEY" in live.ctx("replay", "1", "--dry-run", status=1).stderr


def test_a_failed_check_shows_its_exit_status(live):
    live.start().say("Hello.")
    live.ctx("fork")
    assert "FAILED (exit status 3): OK" in live.ctx("compare", "--check", "echo OK; exit 3").stdout


def test_rm_takes_several_sessions_and_deletes_none_if_one_is_refused(live):
    live.start().say("Hello.")
    forks = live.json("fork", "-n", "3")
    Path(forks[2]["dir"], "work.md").write_text("unsaved")
    assert "work.md" in live.ctx("rm", "fork-1", "fork-3", "--yes", status=1).stderr
    assert [row["applied"] for row in live.json("rm", "fork-1", "fork-2", "--yes")] == [True, True]
    assert [Path(each["dir"]).exists() for each in forks] == [False, False, True]


def test_a_denied_tool_is_told_from_one_that_failed(live, model):
    live.start().say("Hello.")
    agent = live.start(Path(live.json("fork")[0]["dir"]))
    model.on("Try.", Say(calls=[shell("cat secret"), write("a.txt", "a")]), Say("I could not."))
    agent.type("Try.")
    agent.ask()
    told = "Claude requested permissions to write to a.txt, but you haven't granted it yet."
    agent.report(["cat: secret: Permission denied", told])
    agent.work()
    with live.app() as app:
        assert Project(app, str(live.dir)).denials("fork-1") == [{"tool": "write", "reason": told}]
