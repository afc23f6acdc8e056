import pytest

from ctxproxy.actions.timeline import timeline_json
from tests.web.editing import drop_thinking


@pytest.fixture
def timeline(live, session):
    def now(name=session):
        with live.app() as app:
            found = timeline_json(app, app.store.sessions.get(name))
        for step in found["steps"]:
            assert sum(step["stack"]) == step["context_tokens"]
            assert min(step["stack"]) >= 0
            step["bloat"] = step["stack"][found["layers"].index("bloat")]
        return found

    return now


def test_bloat_is_carried_from_the_call_after_the_read(live, timeline):
    (finding,) = live.json("bloat")
    steps = timeline()["steps"]
    assert [step["bloat"] for step in steps] == [0] * 3 + [pytest.approx(finding["tokens"], rel=0.02)] * 4
    assert steps[-1]["bloat_from"] == finding["frame"]
    assert [step["changed_files"] for step in steps] == [True, False, False, True, False, True, False]


def test_an_eviction_lowers_only_the_steps_made_under_it(live, agent, timeline):
    live.ctx("evict", "2.1", "--yes")
    agent.say("Without it.")
    live.ctx("undo", "--yes")
    agent.say("With it again.")
    found = timeline()
    assert [step["bloat"] > 0 for step in found["steps"][-3:]] == [True, False, True]
    assert [(event["kind"], event["at"]) for event in found["events"]] == [("evict", 7), ("undo", 8)]


def test_rewound_steps_stay_as_a_dropped_branch(live, agent, timeline):
    live.ctx("rewind", "2", "--yes")
    agent.say("Again.")
    steps = timeline()["steps"]
    assert [step["current"] for step in steps] == [True] * 2 + [False] * 5 + [True]
    assert steps[-1]["parent"] == steps[2]["parent"] == steps[1]["id"]
    assert steps[-2]["bloat"] > steps[-1]["bloat"] == 0


def test_a_compaction_empties_the_stack(agent, timeline):
    agent.forget_all_but(1, "Earlier, a file was written and a log was read.")
    drop_thinking(agent)
    agent.say("Go on.")
    found = timeline()
    assert [(event["kind"], event["at"]) for event in found["events"]] == [("compaction", 7)]
    assert found["steps"][-1]["bloat"] == 0


def test_a_fork_starts_with_what_it_inherited(live, timeline):
    (fork,) = live.json("fork", "2")
    steps = timeline()["steps"]
    assert [each["parent"] for each in timeline()["forks"]] == [steps[1]["id"]]
    assert [step["id"] for step in timeline(fork["session"])["steps"]] == [step["id"] for step in steps[:2]]
