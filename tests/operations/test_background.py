"""Processes that dropped steps have left running."""

import re
import subprocess
import time
from contextlib import suppress

import psutil
import pytest

from ctxproxy.testing.model import Say, shell
from tests.support.project import eventually


@pytest.fixture
def started(live):
    """The processes whose ids the test's commands write to a file."""
    note = live.root / "pids"
    note.touch()
    known = {}

    def processes():
        known.update({pid: psutil.Process(int(pid)) for pid in note.read_text().split() if pid not in known})
        return list(known.values())

    yield processes
    for each in known.values():
        with suppress(psutil.Error):
            each.kill()


def detached(live, program):
    return f"sleep 0.02; nohup {program} > /dev/null 2>&1 & echo $! >> {live.root}/pids"


def run(live, agent, prompt, command):
    live.model.on(prompt, Say(calls=[shell(command)]), Say("Done."))
    agent.say(prompt)


def test_it_is_named_with_the_command_that_ends_it_while_it_runs(live, started):
    agent = live.start()
    run(live, agent, "Kept.", detached(live, "sleep 301"))
    run(live, agent, "Dropped.", detached(live, "sleep 302"))
    kept, dropped = started()
    time.sleep(0.03)  # The system gives a start time in hundredths of a second.
    with subprocess.Popen(["sleep", "302"], cwd=live.dir) as persons:
        try:
            said = live.warnings("2")["still-running"]
        finally:
            persons.kill()
    assert said == f"Step 2.1 started `sleep 302`, which is still running. To end it: `kill {dropped.pid}`"
    assert live.warnings("2", "--only", "conversation")["still-running"] == said
    subprocess.run(re.findall("`(.*?)`", said)[-1], shell=True, check=True)
    eventually(lambda: "still-running" not in live.warnings("2"))
    assert f"`kill {kept.pid}`" in live.warnings("1")["still-running"]


def test_what_a_script_detaches_is_known_by_the_variable_of_its_run(live, started):
    agent = live.start()
    live.write("serve.sh", f"export CTXPROXY_RUN={live.variables['CTXPROXY_RUN']}; cd /; {detached(live, 'sleep 303')}")
    run(live, agent, "Serve.", "sh serve.sh")
    assert f"`kill {started()[0].pid}`" in live.warnings("1")["still-running"]


def test_what_the_person_starts_during_a_step_is_not_named(live, model):
    agent = live.start()
    model.on("Build.", Say(calls=[shell("make")]), Say("Done."))
    agent.type("Build.")
    agent.ask()
    with subprocess.Popen(["sleep", "304"], cwd=live.dir) as persons:
        try:
            agent.report(["Built."])
            agent.work()
            assert "still-running" not in live.warnings("1")
        finally:
            persons.kill()
