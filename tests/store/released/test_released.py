"""What a release stored opens whole, and its rules stay in force. `capture.py` makes the folders here."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from ctxproxy.store import Store
from tests.store.released.capture import DATABASES, ROOT

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/expected.json"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def expected(release):
    return json.loads((release / "expected.json").read_text())


@pytest.fixture
def upgraded(live, release, expected):
    live.settings["CTXPROXY_KEEP_DAYS"] = "100000"
    for name in DATABASES:
        with closing(sqlite3.connect(live.state / f"{name}.db")) as database:
            database.executescript((release / f"{name}.sql").read_text().replace(str(ROOT / "app"), str(live.dir)))
    Store(live.state).markers.set(str(live.dir))
    for path, content in expected["files"].items():
        live.write(path, content)
    return live


def known_part(now, then):
    """A later release may add keys, and its price list may differ."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: then[key] if key == "cost_usd" else known_part(now[key], then[key]) for key in then}
    if isinstance(now, list) and isinstance(then, list):
        return [known_part(*pair) for pair in zip(now, then, strict=True)]
    return now


def test_the_commands_say_what_they_said(upgraded, expected):
    for command, then in expected["commands"].items():
        assert known_part(upgraded.json(*command.split()), then) == then, command
    assert upgraded.json("doctor", "--store")["ok"]


def test_the_conversation_goes_on_under_its_rules_and_can_be_rewound(upgraded, expected, model):
    agent = upgraded.start()
    agent.system, agent.history = expected["system"], expected["history"]
    upgraded.writing_turns(agent, "d")
    assert upgraded.prompts() == ["Write a.", "Write nothing.", "Write c.", "Write d."]
    assert "No b." in model.last.text and "Write b." not in model.last.text
    assert model.last.text.count("a line of the long file") < 50
    upgraded.ctx("rewind", "before-c", "--yes")
    assert upgraded.written() == ["a", "long"]


def test_an_export_can_be_imported(live, release, expected):
    live.ctx("import", release / "session.ctx")
    assert live.prompts() == ["Write a.", "Write nothing.", "Write c."]
    assert live.json("diff", "1") == expected["commands"]["diff 1"]
