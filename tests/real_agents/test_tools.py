"""`run --tools` with each real agent."""

import json
import sys

import pytest

from ctxproxy.testing.model import Say, read, shell, tool
from tests.support.agents import AGENTS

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
