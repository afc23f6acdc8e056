"""What a trim may take, and the markers that let the next one keep the cache."""

from pathlib import Path

import pytest

from ctxproxy.agents import ToolCall, profile_named
from ctxproxy.context.trimming.results import is_stub, stub, trimmable
from ctxproxy.dialects import DIALECTS, Block, Image
from ctxproxy.dialects.caching import cache_rules, cached_through, edit_voids_thinking
from ctxproxy.history.splice import Owned

ANTHROPIC = DIALECTS["anthropic"]
SHORT, HOUR = {"type": "ephemeral"}, {"type": "ephemeral", "ttl": "1h"}


def step(name="Read", target="src/a.py", text="some code", **more):
    call = Block("assistant", "call", name=name, arguments={"command" if name == "Bash" else "path": target})
    return [call, Block("user", "result", name=name, text=text, **more)]


def taken(*steps, answered=True):
    """The numbers of the steps whose result may go."""
    steps = [*steps, [Block("assistant", "text", text="Done.")]] if answered else steps
    blocks = [Owned(block, str(number)) for number, blocks in enumerate(steps) for block in blocks]
    found = trimmable(blocks, profile_named("claude"))
    return [int(each.owner) for each in blocks if each.block in found]


def test_a_result_stays_until_the_model_has_seen_it():
    assert taken(step(), step(), answered=False) == [0]


@pytest.mark.parametrize(
    "lasting",
    [
        step("Skill"),
        step("activate_skill"),
        step("AskUserQuestion"),
        step("Agent"),
        step("ToolSearch"),
        step("mcp__ctxproxy__pop"),
        step(target="/repo/sub/AGENTS.md"),
        step(target="/home/me/.claude/skills/pdf/forms.md"),
        step("Bash", "cat CLAUDE.local.md"),
        step(text="code\n<system-reminder>\nThe user sent a new message while you were working:\nStop."),
        step(text="code\n<system-reminder>\nContents of /repo/sub/CLAUDE.md:\nUse tabs.\n</system-reminder>"),
        step(text="code\n\n--- Newly Discovered Project Context ---\nUse tabs."),
        step(images=(Image("image/png", "AAAA"),)),
    ],
)
def test_instructions_and_the_persons_words_stay(lasting):
    assert taken(lasting, step(target="src/agents.py")) == [1]


@pytest.mark.parametrize(
    "failure",
    [
        {"text": "no such file", "is_error": True},
        {"text": "Wall time: 1 seconds\nProcess exited with code 2\n" + "output\n" * 500},
        {"text": '{"exit_code":1,"output":"..."}'},
        {"text": "output\n" * 500 + "Command exited with code 1"},
        {"text": "output\n" * 500 + "Exit Code: 127"},
        {"text": "output\n" * 500 + "KeyError: 'a'"},
        {"text": "Error: no such file"},
    ],
)
def test_an_error_stays_until_the_call_is_made_again(failure):
    failed, passed = step("Bash", "make", **failure), step("Bash", "make", "Process exited with code 0")
    assert taken(failed, step("Bash", "ls")) == [1]
    assert taken(failed, passed) == [0, 1]
    assert taken(failed, step("Bash", "make", **failure)) == [0]


def test_a_stub_names_the_call_and_is_never_trimmed_again():
    text = stub(ToolCall("", "Read", f"/{'deep/' * 40}cart.py"), Path("/state/3fa9.txt"))
    assert is_stub(step(text=text)[1])
    assert text.endswith("deep/cart.py`, id 3fa9, saved in full at /state/3fa9.txt ]")
    assert len(text) < 170
    assert taken(step(text=text)) == []


def request(system, messages):
    """Each argument gives the marker, or None, of every block. The results have the ids "0", "1" and so on."""

    def marked(block, marker):
        return block | {"cache_control": marker} if marker else block

    results = [marked({"type": "tool_result", "tool_use_id": str(at)}, each) for at, each in enumerate(messages)]
    return {
        "system": [marked({"type": "text", "text": "Be good."}, each) for each in system],
        "messages": [{"role": "user", "content": [each]} for each in results],
    }


@pytest.mark.parametrize(
    ("before", "wanted", "after"),
    [
        (([HOUR, HOUR], [None, None, HOUR]), ["0"], ([HOUR, HOUR], [HOUR, None, HOUR])),
        (([HOUR, HOUR], [None, None, SHORT]), ["0", "1"], ([None, HOUR], [SHORT, SHORT, SHORT])),
        (([SHORT, SHORT], [None, SHORT, SHORT]), ["0"], ([SHORT, SHORT], [SHORT, None, SHORT])),
        (([SHORT], [None, None]), ["0"], ([SHORT], [None, None])),
        (([], [SHORT, None]), ["1"], ([], [SHORT, None])),
    ],
)
def test_our_markers_stay_within_the_four_and_in_the_order_of_lifetimes(before, wanted, after):
    body = request(*before)
    assert cached_through(ANTHROPIC, body, wanted) == request(*after)
    assert body == request(*before)


@pytest.mark.parametrize(
    ("api", "model", "body", "rules"),
    [
        ("anthropic", "claude-opus-5-6", request([HOUR], [SHORT]), (300, "marker", True)),
        ("anthropic", "claude-opus-5-6", {"cache_control": HOUR}, (3600, "marker", False)),
        ("openai-responses", "gpt-6.3-astra", {}, (1800, "request", False)),
        ("openai-chat", "openai/gpt-5.5", {}, (86_400, "anywhere", True)),
        ("openai-chat", "gpt-5", {"prompt_cache_retention": "in_memory"}, (3600, "anywhere", True)),
        ("gemini", "gemini-3-pro", {}, (3600, "anywhere", True)),
    ],
)
def test_the_rules_of_each_cache(api, model, body, rules):
    assert tuple(vars(cache_rules(DIALECTS[api], body, model)).values()) == rules


def test_thinking_on_a_fixed_budget_stays_where_it_is_not_bound():
    budget = {"thinking": {"type": "enabled", "budget_tokens": 2000}}
    assert not edit_voids_thinking(ANTHROPIC, budget, "claude-sonnet-4-5")
    assert edit_voids_thinking(ANTHROPIC, budget, "claude-sonnet-5-6")
