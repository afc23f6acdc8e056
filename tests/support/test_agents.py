"""The drivers and the scripted model, against the real agents. The proxy only routes here."""

import subprocess
import sys
import threading
import time

import pytest

from ctxproxy.testing.model import Say, ScriptedModel, edit, read, shell, subagent, write
from tests.support.agents import AGENTS, VARIANTS, Terminal

pytestmark = pytest.mark.agents
every_agent = pytest.mark.parametrize("driver", AGENTS.values(), ids=AGENTS)


@pytest.fixture
def model():
    with ScriptedModel() as running:
        for prompt in ("One.", "Two.", "Three.", "Four."):
            running.on(prompt)
        yield running
    assert [call.rejection for call in running.rejections] == []


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "app.py").write_text('print("hello")\n')
    return folder


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def launcher(driver, model):
    routes = [word for host in driver.hosts for word in ("--route", f"{host}={model.url}")]
    return [sys.executable, "-m", "ctxproxy", "run", *routes, "--"]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def use_each_tool(agent, model):
    steps = (
        [shell("echo made > made.txt"), read("app.py")],
        [edit("app.py", "hello", "bye")],
        [write("new.txt", "new\n")],
    )
    model.on("Work.", *(Say(calls=calls) for calls in steps), Say("Worked."))
    assert agent.say("Work.") == "Worked."
    files = {path.name: path.read_text() for path in agent.cwd.iterdir() if path.is_file()}
    assert files == {"made.txt": "made\n", "app.py": 'print("bye")\n', "new.txt": "new\n"}
    assert any('print("hello")' in result for result in model.last.results)
    assert model.last.cache_read_tokens


def delegate(agent, model):
    model.on("Delegate.", Say(calls=[subagent("Child task.")]), Say("Delegated."))
    model.on("Child task.", Say(calls=[shell("true")]), Say("The child's report."))
    assert agent.say("Delegate.") == "Delegated."
    assert "The child's report." in model.last.results[-1]


def interrupt(agent, model):
    model.on("Hang.", Say("An answer that never ends.", gate=threading.Event()))
    agent.start("Hang.")
    wait_until(lambda: "Hang." in model.last.prompts)
    agent.interrupt()
    assert agent.say("One.") == "Done: One."


def steer(agent, model):
    model.on("Wait.", Say(calls=[shell("touch began; until [ -e go ]; do sleep 0.1; done")]))
    agent.start("Wait.")
    wait_until((agent.cwd / "began").exists)
    agent.steer("Four.")
    (agent.cwd / "go").touch()
    assert agent.finish() == "Done: Four."


@every_agent
def test_a_session(driver, launcher, model, project, home):
    with driver(project, home, launcher) as agent:
        use_each_tool(agent, model)
        if driver.name != "pi":
            delegate(agent, model)
        interrupt(agent, model)
        if driver.offers("steer"):
            steer(agent, model)
        model.on("Fill.", Say(input_tokens=driver.full_window))
        agent.say("Fill.")
        agent.say("Two.")
        assert "[[summary: " in model.last.text
    with driver(project, home, launcher, resume=True) as agent:
        assert agent.say("Three.") == "Done: Three."
        assert model.last.prompts[-2:] == ["Two.", "Three."]


@every_agent
def test_the_agents_own_commands(driver, launcher, model, project, home):
    with driver(project, home, launcher) as agent:
        agent.say("One.")
        if driver.offers("fork"):
            agent.fork()
        if driver.offers("own_rewind"):
            agent.say("Two.")
            agent.own_rewind(1)
        agent.say("Three.")
        assert model.last.prompts == ["One.", "Three."]

        if driver.offers("compact"):
            agent.compact()
            agent.say("Four.")
            assert "[[summary: One." in model.last.text
            assert "Two." not in model.last.text

        before = model.last
        agent.switch_model()
        agent.say("Two.")
        assert (model.last.path, model.last.body.get("model")) != (before.path, before.body.get("model"))

        agent.clear()
        agent.say("One.")
        assert model.last.prompts == ["One."]


@every_agent
def test_one_turn_and_the_terminal(driver, launcher, project, home):
    env = driver.prepare_home(home, project)
    argv = [*launcher, *driver.one_turn_argv("One.")]
    done = subprocess.run(argv, cwd=project, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert "Done: One." in done.stdout, done.stderr

    with Terminal([*launcher, *driver.terminal_argv()], project, env) as terminal:
        terminal.wait_for(driver.terminal_ready)
        terminal.type("Two.")
        terminal.wait_for("Done: Two.")


@pytest.mark.parametrize("driver", VARIANTS.values(), ids=VARIANTS)
def test_a_variant(driver, launcher, model, project, home):
    with driver(project, home, launcher) as agent:
        use_each_tool(agent, model)


@pytest.mark.parametrize("driver", [VARIANTS["codex-signed-in"]])
def test_codex_falls_back_to_compressed_http(driver, launcher, model, project, home):
    model.refuse_websockets()
    with driver(project, home, launcher) as agent:
        use_each_tool(agent, model)
    assert (model.last.websocket, model.last.headers["content-encoding"]) == (False, "zstd")


@pytest.mark.parametrize("driver", [AGENTS["codex"]])
def test_codex_interrupts_an_answer_for_a_typed_message(driver, launcher, model, project, home):
    model.on("Hang.", Say("An answer that never ends.", gate=threading.Event()))
    with driver(project, home, launcher) as agent:
        agent.start("Hang.")
        agent.wait_for(lambda event: event.get("method") == "item/agentMessage/delta", "the answer's start")
        agent.steer("One.")
        assert agent.finish() == "Done: One."
    assert model.last.prompts == ["Hang.", "One."]
