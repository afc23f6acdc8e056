"""`run --tools` with each real agent."""

import json
import sys

import pytest

from ctxproxy.testing.model import Say, read, shell, subagent, tool
from tests.support.agents import AGENTS
from tests.support.project import eventually

pytestmark = pytest.mark.agents
PREFIXES = {"claude": "mcp__ctxproxy__", "gemini": "mcp_ctxproxy_", "opencode": "ctxproxy_", "pi": "mcp__ctxproxy__"}
OWN_SERVER = """
from mcp.server.fastmcp import FastMCP
server = FastMCP("mine")
server.tool(name="weather")(lambda: "sunny")
server.run()
"""


def call(agent, name, /, **arguments):
    if agent == "codex":
        return Say(calls=[tool("exec", f"text(await tools.mcp__ctxproxy__{name}({json.dumps(arguments)}))")])
    return Say(calls=[tool(PREFIXES[agent] + name, arguments)])


def with_own_server(project, name):
    """Sets up a server of the user's. Returns the driver's options, and the agent's settings file."""
    AGENTS[name].prepare_home(project.home, project.dir)
    (script := project.home / "server.py").write_text(OWN_SERVER)
    entry = {"command": sys.executable, "args": [str(script)]}
    if name == "claude":
        return ["--mcp-config", json.dumps({"mcpServers": {"mine": entry}})], ".claude/settings.json"
    if name == "codex":
        table = f"mcp_servers.mine={{command={json.dumps(sys.executable)},args=['{script}'],required=true}}"
        return ["-c", table], ".codex/config.toml"
    if name == "opencode":
        own = {"mcp": {"mine": {"type": "local", "command": [sys.executable, str(script)], "timeout": 60_000}}}
        project.settings["OPENCODE_CONFIG_CONTENT"] = json.dumps(own)
        return [], None  # It adds a `$schema` to its settings by itself.
    file = project.home / {"gemini": ".gemini/settings.json", "pi": ".pi/agent/mcp.json"}[name]
    settings = json.loads(file.read_text()) if file.exists() else {}
    entry |= {"exposure": "direct"} if name == "pi" else {}
    file.write_text(json.dumps(settings | {"mcpServers": {"mine": entry}}))
    return [], file


@pytest.mark.parametrize("name", AGENTS)
def test_the_model_marks_explores_pops_and_goes_on(project, model, name):
    project.write("part.py", "".join(f"value_{line:03} = compute({line})\n" for line in range(300)))
    project.commit()
    extra, file = with_own_server(project, name)
    settings = file and (project.home / file).read_bytes()
    work = [Say(calls=[read("part.py")]), Say(calls=[shell("echo found > found.txt")])]
    model.on("Explore.", call(name, "mark", name="look"), *work, call(name, "pop", summary="All is\nwell there."))
    again = [call(name, "recall", query="value_299"), Say(calls=[read("part.py")]), Say("Finished.")]
    if name == "codex":
        again.insert(0, Say(calls=[tool("exec", "text(await tools.mcp__mine__weather({}))")]))
    model.after("well there.", *again)
    with project.agent(AGENTS[name], run=["--tools"], extra=extra) as agent:
        assert agent.say("Explore.") == "Finished."
    first, at_mark, _, full, popped, *_, recalled, last = [each for each in model.calls if not each.side]
    assert "value_150" in full.text and "value_150" not in popped.text
    assert "found.txt (added)" in popped.results[-1] and popped.text.count("well there.") == 1
    assert popped.cache_read_tokens > 0.95 * at_mark.input_tokens
    assert "compute(299)" in recalled.results[-1] and "value_150" in last.results[-1]
    assert "BEFORE work" in json.dumps(first.body) or name == "codex"
    assert any(("sunny" if name == "codex" else "weather") in json.dumps(each.body) for each in model.calls)
    assert not any(each.dropped_thinking for each in model.calls)
    assert settings == (file and (project.home / file).read_bytes())
    assert not list(project.home.glob(".gemini/*/ctxproxy*"))
    project.check_health()


@pytest.mark.parametrize("older_model", [False, True])
def test_claude_keeps_what_was_typed_during_a_tool_and_its_subagent_pops_alone(project, model, older_model):
    project.commit()
    started, go_on = project.root / "started", project.root / "go"
    wait = shell(f"touch {started}; until [ -e {go_on} ]; do sleep 0.1; done; echo parent | tr a-z A-Z")
    model.on("Lead.", call("claude", "mark", name="look"), Say(calls=[wait]))
    model.on("Use tabs.", Say(calls=[subagent("Help.")]), call("claude", "pop", summary="Parent's sum."))
    own = [Say(calls=[shell("echo child | tr a-z A-Z")]), call("claude", "pop", summary="Child's sum.")]
    model.on("Help.", call("claude", "mark", name="look"), *own)
    model.after("Child's sum.", Say("Helped."))
    model.after("Parent's sum.", Say("Finished."))
    with project.agent(AGENTS["claude"], run=["--tools"]) as agent:
        if older_model:
            agent.switch_model()
        agent.start("Lead.")
        eventually(started.exists, 90)
        agent.steer("Use tabs.")
        go_on.touch()
        assert agent.finish() == "Finished."
    _, at_mark, *_, child, parent, last = [each for each in model.calls if not each.side]
    assert "Child's sum." in child.text and "CHILD" not in child.text and "PARENT" in parent.text
    assert "Use tabs." in last.text and "PARENT" not in last.text
    assert last.cache_read_tokens > 0.95 * at_mark.input_tokens
    assert not any(each.dropped_thinking for each in model.calls)
    project.check_health()
