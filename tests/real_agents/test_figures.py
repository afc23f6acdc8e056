"""Our costs and windows, against those that the agents work out for themselves."""

import json
import subprocess

import pytest

from ctxproxy.testing.model import Say
from tests.support.agents import AGENTS
from tests.support.project import CTXPROXY
from tests.support.turns import with_agents

pytestmark = pytest.mark.agents


@pytest.mark.parametrize(
    ("name", "variables"),
    [
        ("default", {}),
        ("default", {"ENABLE_PROMPT_CACHING_1H": "1"}),
        ("claude-sonnet-4-6", {}),
        ("claude-opus-4-6[1m]", {}),
        ("claude-opus-4-7", {}),
    ],
)
def test_claude_code_gives_the_same_cost_and_window(project, name, variables):
    env = AGENTS["claude"].prepare_home(project.home, project.dir) | project.settings | variables
    argv = [*CTXPROXY, "run", "--", "claude", "-p", "Hello.", "--model", name, "--output-format", "json"]
    done = subprocess.run(argv, cwd=project.dir, env=env, stdin=subprocess.DEVNULL, capture_output=True, check=True)
    result, status = json.loads(done.stdout), project.json("status")
    assert bool(result["usage"]["cache_creation"]["ephemeral_1h_input_tokens"]) == bool(variables)
    [theirs] = result["modelUsage"].values()
    assert status["cost_usd"] == pytest.approx(theirs["costUSD"], abs=1e-6)
    assert status["window"] == theirs["contextWindow"]


@with_agents()
def test_the_window_alert_comes_before_the_agent_compacts_and_not_long_before(project, model, kind):
    with project.agent(kind) as agent:
        agent.say("Hello.")
        status = project.json("status")
        assert status["cost_usd"] > 0
        for share, compacts in ((0.81, False), (1.01, True)):
            model.on(f"Fill {share}.", Say("Full.", input_tokens=round(share * status["window"])))
            agent.say(f"Fill {share}.")
            agent.say("Go on.")
            kinds = {frame["kind"] for frame in project.json("frames", "--all")}
            assert ("compaction" in kinds) == compacts
    assert "81% full" in project.ctx("alerts").stdout
