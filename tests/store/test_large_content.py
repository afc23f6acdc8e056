"""A long prompt and a large file, which are both stored in parts, through the commands that a user runs."""

import random

import pytest

from ctxproxy.testing.model import Say, shell


@pytest.mark.slow
def test_they_come_through_collection_export_import_and_a_rewind(live, tmp_path):
    rng = random.Random(0)
    prompt = " ".join(rng.choice(["rename", "the", "first", "line"]) for _ in range(2000))
    text = "".join(f"line {rng.random()}\n" for _ in range(20_000))
    live.write("large.txt", text)
    live.model.on(prompt, Say(calls=[shell("echo last >> large.txt")]), Say("Done."))
    live.start().say(f"{prompt}\n")
    live.stop()
    live.ctx("gc")
    diff = live.json("diff", "1")
    assert (live.prompts(), diff[0]["added"]) == ([prompt], 1)
    live.ctx("export", tmp_path / "out.ctx")
    live.ctx("rewind", "1", "--yes")
    assert live.read("large.txt") == text

    live.ctx("rm", live.json("sessions")[0]["id"], "--yes")
    live.ctx("import", tmp_path / "out.ctx")
    assert (live.prompts(), live.json("diff", "1")) == ([prompt], diff)
    assert live.json("doctor", "--store")["ok"]
