"""Revert: one step or turn goes, later work stays, and the model is told."""

import pytest

import ctxproxy
from ctxproxy.testing.model import Say, shell, write
from tests.sharing.kit import colleague_of, exported, fork_and_go_on, text_of
from tests.support.bloat import PRICED, reading_the_log
from tests.support.talkers import TALKERS

LINES = "".join(f"line {number}\n" for number in range(20))


def running(live, agent, prompt, *commands):
    live.model.on(prompt, *(Say(calls=[shell(command)]) for command in commands), Say("Ran."))
    agent.say(prompt)


def editing(live, *numbers):
    """A turn for each number, which changes that line of one file."""
    live.write("code.py", LINES)
    agent = live.start()
    for at, number in enumerate(numbers, 1):
        running(live, agent, f"Edit {at}.", f"sed -i '{number + 1}s/.*/turn {at}/' code.py")
    return agent


def changed(live):
    return [line for line in live.read("code.py").splitlines() if not line.startswith("line")]


def test_the_history_and_the_cache_stay_and_a_note_follows(every_api, model):
    agent = reading_the_log(every_api)
    every_api.writing_turns(agent, "a", "b", "c")
    before, plan = model.last, every_api.json("revert", "4", "--yes")
    assert (plan["kind"], plan["turns_dropped"], every_api.written()) == ("revert", 0, ["a", "c"])
    agent.say("Go on.")
    assert model.last.cache_read_tokens > before.input_tokens - 128
    assert model.last.text.index("c.txt") < model.last.text.index("The user reverted") < model.last.text.index("Go on.")
    assert all(word in plan["notes"][0] for word in ("turn 4", "b.txt"))
    assert not any(call.dropped_thinking for call in model.calls)


def test_it_merges_with_later_work_and_with_the_persons(live):
    editing(live, 2, 8, 14)
    live.write("code.py", live.read("code.py") + "mine\n")
    assert "merge   code.py" in live.ctx("revert", "2.1", "--dry-run").stdout
    assert ctxproxy.open(live.dir, home=live.state).revert(2)["applied"]
    assert changed(live) == ["turn 1", "turn 3", "mine"]
    live.ctx("undo", "--yes")
    assert changed(live) == ["turn 1", "turn 2", "turn 3", "mine"]
    live.ctx("redo", "--yes")
    assert changed(live) == ["turn 1", "turn 3", "mine"]


def test_a_conflict_changes_nothing_until_it_is_settled(live):
    agent = editing(live, 2, 2)
    live.writing_turns(agent, "later")
    assert "--markers" in live.ctx("revert", "1", "--yes", status=1).stderr
    assert live.json("revert", "1", "--keep", "code.py", "--yes")["op"] is None
    assert changed(live) == ["turn 2"]
    live.ctx("revert", "1", "--markers", "--yes")
    assert ">>>>>>> as it was before turn 1" in live.read("code.py")
    live.ctx("undo", "--yes")
    live.ctx("revert", "1", "--take", ".", "--yes")
    assert (live.read("code.py"), live.written()) == (LINES, ["later"])
    live.ctx("rewind", "2", "--yes")
    assert (live.read("code.py"), live.written()) == (LINES, [])


def test_a_second_revert_takes_only_what_the_first_kept(live):
    running(live, live.start(), "Both.", "echo a > a.txt; mkdir d; echo b > d/b.txt")
    live.ctx("revert", "1", "--keep", "a.txt", "--yes")
    assert live.written() == ["a"] and not (live.dir / "d").exists()
    plan = live.json("revert", "1", "--yes")
    assert [each["path"] for each in plan["files"]] == ["a.txt"]
    live.write("a.txt", "a\n")
    again = live.json("revert", "1.1", "--yes")
    assert (again["op"], live.written()) == (None, ["a"])
    assert f"already reverted. `ctxproxy undo {plan['op']}`" in again["remarks"][0]


def test_what_cannot_be_reverted_says_why(live):
    agent = live.start()
    live.writing_turns(agent, "a", "b")
    assert live.json("revert", "1.2", "--yes")["remarks"][0].startswith("Step 1.2 changed no file.")
    assert live.json("ops") == []
    dropped = live.json("log")[0]["frame"]
    live.ctx("mark", "here")
    op = live.json("rewind", "2", "--yes")["op"]
    for ref, hint in (
        (dropped, "not in this session"),
        (op, f"undo {op}"),
        ("here", "rewind here"),
        ("7", "only turn 1"),
    ):
        assert hint in live.ctx("revert", ref, "--yes", status=1).stderr
    assert "point after" in live.ctx("revert", "1+", "--yes", status=2).stderr


@pytest.mark.parametrize(
    ("ref", "left"), [("3", ["turn 1"]), ("2+", ["turn 1"]), ("2.2", ["turn 1"]), ("2", ["turn 1"]), ("1", [])]
)
@pytest.mark.slow
def test_it_holds_through_a_rewind_while_its_step_does(live, model, ref, left):
    agent = editing(live, 2, 8, 14)
    live.ctx("revert", "2", "--yes")
    live.ctx("rewind", ref, "--yes")
    assert changed(live) == left
    agent.say("Go on.")
    assert ("The user reverted" in model.last.text) == ("Edit 2." in model.last.text)


def test_its_undo_brings_back_no_work_of_a_dropped_step(live):
    running(live, live.start(), "Two.", "echo a > a.txt", "echo more >> a.txt; echo b > b.txt")
    op = live.json("revert", "1", "--yes")["op"]
    live.ctx("rewind", "1.2", "--yes")
    assert live.written() == []
    live.ctx("undo", op, "--yes")
    assert (live.written(), live.read("a.txt")) == (["a"], "a\n")


@pytest.mark.parametrize(("ref", "kept"), [("1", "bc"), ("2", "ac"), ("3", "ab"), ("2.1", "abc"), ("2.2", "abc")])
@pytest.mark.slow
def test_what_is_forgotten_goes_upstream_no_more(every_api, model, ref, kept):
    agent = every_api.start()
    for name in "abc":
        model.on(f"Write {name}.", Say(calls=[write(f"{name}.txt", f"text-{name}")]), Say(f"said-{name}"))
        agent.say(f"Write {name}.")
    every_api.ctx("revert", ref, "--forget", "--yes")
    marks = {f"{word}-{name}" for word in ("text", "said") for name in "abc"}
    gone = {"2.1": {"text-b"}, "2.2": {"said-b"}}.get(ref) or {each for each in marks if each[-1] not in kept}
    for _ in range(2):
        every_api.writing_turns(agent, "d")
        assert {each for each in marks if each not in model.last.text} == gone
        assert [name for name in "abc" if f"Write {name}." in model.last.text] == list(kept)
    every_api.ctx("undo", every_api.json("ops")[0]["id"], "--yes")
    agent.say("And now?")
    assert all(each in model.last.text for each in marks) and every_api.written() == list("abcd")
    assert not any(call.dropped_thinking for call in model.calls)


def test_forgetting_frees_and_costs_what_the_plan_says(live, model):
    live.settings |= PRICED
    agent = reading_the_log(live)
    agent.say("Some more words. " * 4000)
    before, plan = model.last, live.json("revert", "2", "--forget", "--yes")
    assert (live.json("bloat")[0]["target"], live.json("revert", "2", "--forget", "--yes")["op"]) == (
        "pasted text",
        None,
    )
    assert [turn["forgotten"] for turn in live.json("log")] == [False, True, False]
    agent.say("Go on.")
    agent.say("Once more.")
    assert before.input_tokens - model.calls[-2].input_tokens == pytest.approx(plan["tokens_freed"], rel=0.03)
    *_, missing, settled = (frame["cost_usd"] for frame in live.json("frames"))
    price = float(" ".join(plan["remarks"]).partition("$")[2].split()[0])
    assert price == pytest.approx(missing - settled, rel=0.15)


@pytest.mark.parametrize(("api", "ref"), [*((api, "2.1") for api in TALKERS), *(("anthropic", ref) for ref in "123")])
@pytest.mark.slow
def test_a_default_export_holds_nothing_forgotten(live, model, api, ref):
    live.talker, secret = TALKERS[api], f"private-{ref[0]}"
    live.write("src/code.py", LINES)
    agent = live.start()
    for at in (1, 2, 3):
        command = f"sed -i '{6 * at}s/.*/private-{at}/' src/code.py; echo private-{at} | tee {at}.txt"
        running(live, agent, f"Write {at}." + f" It is private-{at}." * (ref == str(at)), command)
    live.ctx("revert", ref, "--forget", "--yes")
    live.ctx("export", live.root / "story.md", "--yes")
    assert secret in text_of(exported(live, "--all"))
    for text in text_of(live.root / "story.md"), text_of(exported(live)):
        assert [at for at in "123" if f"private-{at}" not in text] == [ref[0]]
    live.stop()
    colleague = colleague_of(live)
    colleague.ctx("import", live.root / "story.ctx", "--name", "story")
    folder = fork_and_go_on(colleague, "last+", "new")
    kept = [at for at in "123" if at != ref[0]]
    assert colleague.written(folder) == [*kept, "new"]
    assert [at for at in "123" if f"private-{at}" in model.last.text] == kept
    assert [at for at in "123" if f"Write {at}." in model.last.text] == [at for at in "123" if at != ref]
