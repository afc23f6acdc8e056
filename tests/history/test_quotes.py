"""A side call that quotes the conversation as text, shortened and wrapped as the agents do it."""

import json

import pytest

from ctxproxy.history.quotes import Wording, without_dropped
from ctxproxy.testing.model import Say, read
from tests.support.project import BIG_LOG

DROPPED = ['Use the key "hunter2-0123456789".\nAnd hurry, please, now.', "pg", "Done.", "cat .env", "/app/notes.md"]
WORDING = Wording(["Write the parser.", "Done.", "And hurry, please, now."], DROPPED)


def cut(text):
    return without_dropped(text, range(100), WORDING)


@pytest.mark.parametrize(
    "quoted",
    [
        f"User: {DROPPED[0]}",
        'User: Use the key "hunter2-01...',
        'key "hunter2-0123456789".',
        'User: ```Use the key "hunter2-0123456789".',
        '[3] user: Use the key "hun<truncated omitted="2" />0123456789".',
        '<message role="user">pg</message>',
        json.dumps({"user": DROPPED[0]}),
        '[4] tool exec_command call: {"cmd":"cat .env"}',
        '{"Write":"/app/notes.md: x"}',
    ],
)
def test_a_dropped_entry_goes(quoted):
    assert (
        cut(f"{quoted}\nUser: Write the parser.\n\nAssistant: Done.") == "User: Write the parser.\n\nAssistant: Done."
    )


@pytest.mark.parametrize("quoted", ["User: Upgrade pgbouncer.", '{"pg":"Write the parser."}', "Assistant: cat", ""])
def test_what_only_resembles_one_stays(quoted):
    assert cut(quoted) == quoted


def test_an_eviction_a_rewind_and_their_undoing_show_in_a_quote(live, model):
    live.write("build.log", BIG_LOG)
    model.on("Read the log.", Say(calls=[read("build.log")]), Say("It is long."))
    live.start()
    headers = {"user-agent": "claude-cli/2.1.358", "x-claude-code-session-id": "one"}
    agent = live.another(headers=headers)
    agent.say("Read the log.")
    live.writing_turns(agent, "b")
    lines = ["Read the log.", BIG_LOG.splitlines()[7], "It is long.", "Write b."]

    def shown():
        text = "\n".join(["<conversation>", *lines, "</conversation>", "Write b."])
        body = {"model": "claude-haiku-5-5", "max_tokens": 1, "messages": [agent.user(text)]}
        agent.post(body)
        return model.calls[-1].text.split("\n")[1:-2]

    live.ctx("evict", "1.1", "--yes")
    assert shown() == ["Read the log.", "It is long.", "Write b."]
    live.ctx("undo", "--yes")
    live.ctx("rewind", "2", "--yes")
    assert shown() == lines[:3]
    assert model.calls[-1].text.endswith("</conversation>\nWrite b.")
    live.ctx("undo", "--yes")
    assert shown() == lines
