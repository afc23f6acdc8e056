"""`context`: what fills the window."""

import pytest

from ctxproxy.testing.model import Say, tool
from tests.support.bloat import reading_the_log
from tests.support.talkers import SYSTEM


def parts(context):
    return {part["kind"]: part for part in context["parts"]}


def test_the_parts_add_up_to_what_the_provider_reported(every_api, model):
    reading_the_log(every_api)
    context = every_api.json("context", "2")
    assert (context["ref"], context["tokens"]) == ("2.2", model.last.input_tokens)
    assert sum(part["tokens"] for part in context["parts"]) == pytest.approx(context["tokens"], abs=5)
    assert parts(context)["system"]["tokens"] == pytest.approx(len(SYSTEM) / 4, rel=0.1)
    assert [parts(context)[kind]["estimated"] for kind in ("system", "results")] == [True, False]
    assert parts(context)["prompts"]["count"] == 2
    (result,) = context["results"]
    assert (result["tool"], result["target"]) == ("read", "build.log")
    assert every_api.json("context", "2.1")["results"] == []


@pytest.mark.parametrize("remedy", [("evict", "2.1"), ("rewind", "2"), ("rewind", "1")])
def test_with_no_ref_it_shows_a_remedy_before_the_next_call_does(live, model, remedy):
    agent = reading_the_log(live)
    live.ctx(*remedy, "--yes")
    context = live.json("context")
    agent.say("Go on.")
    assert context["tokens"] == pytest.approx(model.last.input_tokens, rel=0.05)
    assert all(result["tokens"] < 100 for result in context["results"])


def test_unused_tools_are_listed_by_server_and_raise_no_alert(live, model):
    def definition(name, words, **more):
        return {"name": name, "description": "word " * words, "input_schema": {"type": "object"}, **more}

    class WithServers(live.talker):
        def body(self):
            body = super().body()
            body["tools"] += [definition(f"mcp__tracker__{name}", 5000) for name in ("list", "open", "close")]
            body["tools"] += [definition("mcp__docs__find", 100), definition("mcp__docs__get", 100)]
            body["tools"] += [definition("mcp__later__use", 5000, defer_loading=True)]
            return body

    model.on("Look it up.", Say(calls=[tool("mcp__docs__find", {"command": "echo found"})]))
    live.talker = WithServers
    live.start().say("Look it up.")
    live.stop()
    tracker, docs, own = live.json("context")["unused_tools"]
    assert (tracker["server"], tracker["count"], own["server"]) == ("tracker", 3, None)
    assert tracker["tokens"] == pytest.approx(3 * 6250, rel=0.05)
    assert (docs["tools"], docs["defined"]) == (["mcp__docs__get"], 2)
    assert "MCP server tracker" in live.ctx("context").stdout
    assert live.json("alerts") == []
