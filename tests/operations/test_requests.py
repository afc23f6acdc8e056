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
from tests.support.project import tree_of


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        (Rewind, {"ref": "1", "only": "conversation", "exact": True}),
        (Rewind, {"ref": "1", "only": "conversation", "keep": ["a"]}),
        (Rewind, {"ref": "1", "only": "both"}),
        (Rewind, {"ref": "1", "paths": ["a"]}),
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
