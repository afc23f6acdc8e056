"""What evict takes: attachments, one call's output, and nothing that is shorter than its stub."""

import json

import pytest

from ctxproxy.testing.model import Say, read, shell
from tests.support.bloat import alerts
from tests.support.project import BIG_LOG
from tests.support.talkers import Anthropic, Chat, Gemini, Refused

DATA = "iVBORw0K" * 50


def attachments(agent):
    """An image and a document."""
    image, pdf = f"data:image/png;base64,{DATA}", f"data:application/pdf;base64,{DATA}"
    if isinstance(agent, Anthropic):
        kinds = {"image": "image/png", "document": "application/pdf"}
        return [{"type": kind, "source": {"type": "base64", "media_type": kinds[kind], "data": DATA}} for kind in kinds]
    if isinstance(agent, Gemini):
        return [{"inlineData": {"mimeType": kind, "data": DATA}} for kind in ("image/png", "application/pdf")]
    if isinstance(agent, Chat):
        return [{"type": "image_url", "image_url": {"url": image}}, {"type": "file", "file": {"file_data": pdf}}]
    return [{"type": "input_image", "image_url": image}, {"type": "input_file", "file_data": pdf}]


def attach(agent):
    """To the newest prompt or result."""
    last = agent.history[-1]
    part = last.get("parts", last.get("content", [last]))[-1]
    if "functionResponse" in part:
        part["functionResponse"]["parts"] = attachments(agent)
    elif "tool_use_id" in part:
        part["content"] = attachments(agent)
    else:
        key = next(key for key in ("parts", "content", "output") if key in last)
        last[key] = (last[key] if isinstance(last[key], list) else []) + attachments(agent)


@pytest.mark.parametrize("place", ["prompt", "result"])
def test_attachments_go_though_they_are_no_finding(every_api, model, place):
    model.on("Look.", Say(calls=[read("notes.txt")]), Say("Seen."))
    agent = every_api.start()
    if isinstance(agent, Chat):
        agent.model = "qwen3-vl-plus"  # OpenAI takes no image in a tool's result.
    agent.type("Look.")
    if place == "result":
        agent.ask()
        agent.report(["A picture."])
    attach(agent)
    agent.work()
    agent.say("Go on.")
    assert every_api.json("bloat") == []
    every_api.ctx("evict", "1.1", "--yes")
    agent.say("Once more.")
    assert DATA not in json.dumps(model.last.body) and "previous_response_id" not in model.last.body
    assert model.last.text.count("The user removed") == 1
    assert all(words in model.last.text for words in ("Look.", "Seen.", "Go on."))
    every_api.ctx("undo", "--yes")
    agent.say("And now?")
    assert json.dumps(model.last.body).count(DATA) == 2
    assert not any(call.dropped_thinking for call in model.calls)


def test_an_image_that_fails_every_call_is_named_and_evicted(live, model):
    agent = live.start()
    live.writing_turns(agent, "a")
    for prompt in ("Look.", "Try again."):
        model.on(prompt, Say("An image dimension exceeds the limit.", status=400))
        agent.type(prompt)
        if prompt == "Look.":
            attach(agent)
        with pytest.raises(Refused):
            agent.work()
    (alert,) = alerts(live)
    live.ctx(*alert["message"].split("`")[1].split()[1:], "--yes")
    live.writing_turns(agent, "b")
    assert DATA not in json.dumps(model.last.body)
    assert live.seen() == ["a", "Look", "Try again", "b"]
    assert "ctxproxy" not in alerts(live)[0]["message"]


@pytest.mark.slow
def test_the_remedy_for_one_finding_takes_that_alone(every_api, model):
    for name in "ab":
        every_api.write(f"{name}.log", BIG_LOG.replace("compiling", f"{name}-side"))
    model.on("Read.", Say(calls=[read("notes.txt"), read("a.log"), read("b.log")]), Say("Long."))
    agent = every_api.start()
    agent.say(f"Read. {BIG_LOG}")
    left = {"b.log": "b-side", "pasted text": "compiling", "a.log": "a-side"}
    for target in list(left):
        (finding,) = (each for each in every_api.json("bloat") if each["target"] == target)
        (remedy,) = (each for each in finding["remedies"] if " evict " in each["command"])
        plan = every_api.json(*remedy["command"].split()[1:], "--yes")
        assert plan["tokens_freed"] == pytest.approx(remedy["tokens_freed"], rel=0.01)
        agent.say("Go on.")
        del left[target]
        assert [word for word in ("b-side", "compiling", "a-side") if word in model.last.text] == [*left.values()]
        assert "removed" not in model.last.results[0]


def test_a_call_that_is_not_there_is_refused(live, model):
    model.on("Count.", Say(calls=[shell("seq 900")]), Say(calls=[shell("seq 800")]), Say("Counted."))
    live.start().say("Count.")
    assert "made 1 call" in live.ctx("evict", "1.1", "--call", "2", "--yes", status=1).stderr
    assert "1.1, 1.2" in live.ctx("evict", "1", "--call", "1", "--yes", status=1).stderr
    assert "from 1" in live.ctx("evict", "1.1", "--call", "0", "--yes", status=2).stderr


@pytest.mark.parametrize("size", [2, 40, 250, 600])
def test_the_request_never_grows(live, model, size):
    model.on("Print.", Say(calls=[shell(f"printf %{size}s | tr ' ' x")], thinking=False), Say("Ok.", thinking=False))
    agent = live.start()
    agent.say("Print.")
    plan = live.json("evict", "1.1", "--yes")
    agent.say("Go on.")
    assert plan["applied"] == (size > 2) == (len(model.last.results[0]) < size)
    assert len(model.last.results[0]) <= size
