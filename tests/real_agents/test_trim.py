"""Trimming with each real agent."""

import json

import pytest

from ctxproxy.testing.model import Say, edit, read
from tests.support.agents import AGENTS

pytestmark = [pytest.mark.agents, pytest.mark.parametrize("name", AGENTS)]
WINDOW = 70_000
MODELS = ("claude-opus-5-6", "claude-sonnet-5-5", "gpt-6.3-astra", "gemini-3.8-flash")


def source(number, lines):
    return "".join(f"value_{number}_{line:03} = compute({line}, 'part {number}')\n" for line in range(lines))


def steps(model):
    return [call for call in model.calls if not call.side]


def test_a_trimmed_file_is_read_again_and_edited(project, model, name):
    for number in range(3):
        project.write(f"part{number}.py", source(number, 300))
    project.commit()
    model.on("Read them.", *(Say(calls=[read(f"part{number}.py")]) for number in range(3)))
    model.on("Change it.", Say(calls=[read("part0.py")]), Say(calls=[edit("part0.py", "value_0_007", "seventh")]))
    with project.agent(AGENTS[name]) as agent:
        agent.say("Read them.")
        plan = project.json("trim", "--keep", "1", "--yes")
        agent.say("Change it.")
    *_, before, trimmed, read_again, _ = steps(model)
    assert before.input_tokens - trimmed.input_tokens == pytest.approx(plan["tokens_freed"], rel=0.1)
    assert "compute(" not in trimmed.text
    assert "value_0_150" in read_again.results[-1]
    assert read_again.cache_read_tokens > 0.9 * trimmed.input_tokens
    assert "seventh = compute(7," in (project.dir / "part0.py").read_text()
    assert not any(call.dropped_thinking for call in model.calls)
    project.check_health()


def with_small_window(name, project):
    """Sets the agent to compact at about WINDOW tokens, and returns the options for its driver."""
    project.settings["CTXPROXY_MODELS"] = json.dumps({model: {"window": WINDOW} for model in MODELS})
    if name == "claude":
        project.settings["CLAUDE_CODE_AUTO_COMPACT_WINDOW"] = str(WINDOW + 30_000)
    elif name == "codex":
        return {"extra": ["-c", f"model_auto_compact_token_limit={WINDOW}"]}
    elif name == "opencode":
        models = {"claude-sonnet-5-5": {"limit": {"context": WINDOW + 8000, "output": 8000}}}
        project.settings["OPENCODE_CONFIG_CONTENT"] = json.dumps({"provider": {"anthropic": {"models": models}}})
    else:
        AGENTS[name].prepare_home(project.home, project.dir)
        file, section, key, value = {
            "gemini": (".gemini/settings.json", "model", "compressionThreshold", WINDOW / 2**20),
            "pi": (".pi/agent/settings.json", "compaction", "reserveTokens", 1_000_000 - WINDOW),
        }[name]
        settings = json.loads((project.home / file).read_text())
        settings.setdefault(section, {})[key] = value
        (project.home / file).write_text(json.dumps(settings))
    return {}


@pytest.mark.parametrize("trimming", [False, True])
def test_the_agent_does_not_compact_where_it_otherwise_would(project, model, name, trimming):
    for number in range(10):
        project.write(f"part{number}.py", source(number, 800))
        model.on(f"Read part {number}.", Say(calls=[read(f"part{number}.py")]))
    project.commit()
    with project.agent(AGENTS[name], run=["--trim"] * trimming, **with_small_window(name, project)) as agent:
        for number in range(10):
            agent.say(f"Read part {number}.")
    has_compacted = "compaction" in [frame["kind"] for frame in project.json("frames", "--all")]
    assert has_compacted != trimming
    assert not trimming or not any(call.dropped_thinking for call in model.calls)
    project.check_health()
