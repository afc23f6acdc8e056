"""A large call under a rule leaves without being parsed, and upstream cannot tell."""

import json

import httpx
import pytest

from ctxproxy.dialects import DIALECTS
from ctxproxy.recording import shortcuts
from ctxproxy.recording.parsing import Parsed
from ctxproxy.state import rule_stamp
from ctxproxy.testing.model import Say, read, shell
from tests.support.project import eventually


@pytest.fixture
def taken(monkeypatch):
    """For each call, whether a shortcut applied. Each call waits for the one before it to have left its own."""
    outcomes, kept = [], []
    take, keep = shortcuts.Shortcuts.take, shortcuts.Shortcuts.keep

    def counting(*arguments):
        body = take(*arguments)
        outcomes.append(body is not None)
        return body

    monkeypatch.setattr(shortcuts.Shortcuts, "take", counting)
    monkeypatch.setattr(shortcuts.Shortcuts, "keep", lambda *arguments: (keep(*arguments), kept.append(True)))

    def say(agent, prompt):
        before = len(kept)
        answer = agent.say(prompt)
        eventually(lambda: len(kept) > before)
        return answer

    return outcomes, say


def long_session(live, **options):
    live.start()
    agent = live.another(**options)
    live.write("big.txt", 'größe "quoted" ] }\n' * 3000)
    live.model.on("Write big.", Say(calls=[read("big.txt")]), Say("Read."))
    agent.say("Write big.")
    live.writing_turns(agent, "a", "b")
    for name in "cdefg":
        live.model.on(f"Write {name}.")
    return agent


def test_a_shortcut_sends_what_the_full_splice_would_until_the_rules_change(every_api, model, taken):
    live, (outcomes, say) = every_api, taken
    agent = long_session(live)
    live.ctx("rewind", "3", "--yes", "--note", "größer")
    for name in "cde":
        say(agent, f"Write {name}.")
    assert outcomes == [False, True, True]
    assert live.seen() == ["big", "a", "c", "d", "e"]
    assert live.json("show", "last", "--request") == model.last.body
    live.ctx("rewind", "4", "--yes")
    say(agent, "Write f.")
    assert (outcomes[-1], live.seen()) == (False, ["big", "a", "c", "f"])
    assert "Write f." in agent.say("ctx log")
    assert "ctx" not in model.last.text


def test_what_a_profile_may_have_to_scrub_takes_no_shortcut(live, model, taken):
    outcomes, say = taken
    agent = long_session(live, headers={"user-agent": "claude-cli/2", "x-claude-code-session-id": "s"})
    model.on("Background.", Say(calls=[shell("true")]), Say("Started."))
    agent.say("Background.")
    call_id = agent.history[-2]["content"][0]["tool_use_id"]
    live.ctx("rewind", "last", "--yes")
    say(agent, "Write c.")
    calls = len(model.calls)
    assert "rewound" in agent.say(f"<task-notification><tool-use-id>{call_id}</tool-use-id></task-notification>")
    assert (outcomes[-1], len(model.calls)) == (False, calls)


def test_the_response_to_a_wrong_guess_never_reaches_the_agent(live, model, taken, monkeypatch):
    outcomes, say = taken
    agent = long_session(live)
    live.ctx("rewind", "3", "--yes")
    say(agent, "Write c.")
    say(agent, "Write d.")
    # As if this rewind had landed just after the next call read the stamp.
    monkeypatch.setattr(rule_stamp, "renew", lambda _: None)
    live.ctx("rewind", "4", "--yes")
    with pytest.raises(httpx.TransportError):
        agent.say("Write e.")
    assert outcomes[-1]
    agent.work()
    assert live.seen() == ["big", "a", "c", "e"]


@pytest.mark.parametrize("layout", [{}, {"indent": 2}, {"separators": (",", ":"), "ensure_ascii": False}])
def test_any_layout_of_json(layout):
    items = [{"role": "user", "content": f'{number} é "messages":[ ' * 1000} for number in range(9)]
    sent = {"tools": [{"messages": []}], "messages": items[:7], "stream": True}
    upstream = {**sent, "messages": [items[0], {"role": "user", "content": "note"}, *items[3:7]]}
    shortcut = shortcuts.for_whole(
        Parsed(DIALECTS["anthropic"], json.dumps(sent, **layout).encode(), sent, sent["messages"], 3),
        upstream,
        -1,
        b"",
        (),
    )
    later = {"model": "m", **sent, "messages": items}
    spliced = json.loads(shortcut.applied(json.dumps(later, **layout).encode()))
    assert spliced == {**later, "messages": [*upstream["messages"], *items[7:]]}
    assert shortcut.applied(json.dumps({**later, "messages": items[1:]}, **layout).encode()) is None
