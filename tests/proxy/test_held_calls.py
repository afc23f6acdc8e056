"""In a fork, a tool call is held back until it is whole."""

from ctxproxy.proxy.addons import http_calls
from ctxproxy.testing.model import Say, write


def test_the_agent_hears_comments_meanwhile(live, monkeypatch):
    monkeypatch.setattr(http_calls, "_SILENCE_SECONDS", 0)
    live.writing_turns(live.start(), "a")
    [fork] = live.json("fork")
    live.model.on("Write b.", Say(calls=[write("b.txt", "b" * 2_000_000)]))
    agent = live.start(fork["dir"])
    agent.type("Write b.")
    events = agent.http.post(agent.url, json=agent.body() | {"stream": True}).text.split("\n\n")
    assert ": waiting" in events
    assert all(event in ("", ": waiting") or event.startswith("event: ") for event in events)
    assert live.json("frames", cwd=fork["dir"])[-1]["complete"]
