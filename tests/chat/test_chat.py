"""Commands typed in the agent's chat."""

import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from ctxproxy.cli.commands import NAMES, STARTING
from ctxproxy.testing.model import Say, read, write


def test_a_command_and_its_answer_never_go_upstream_and_are_no_turn(every_api, model):
    live, agent = every_api, every_api.start()
    live.writing_turns(agent, "a", "b")
    calls = len(model.calls)
    assert "Write b." in agent.say("ctx log")
    assert "No bloat" in agent.say("ctx bloat")
    assert "b.txt" in agent.say("ctx rewind 2")
    assert live.written() == ["a", "b"]
    assert "Done." in agent.say("ctx yes")
    assert (len(model.calls), live.written()) == (calls, ["a"])
    live.writing_turns(agent, "c")
    assert live.seen() == ["a", "c"]
    assert "ctx" not in model.last.text
    assert live.prompts() == ["Write a.", "Write c."]


def test_yes_confirms_only_the_plan_just_before_it(live):
    agent = live.start()
    assert "no plan" in agent.say("ctx yes")
    live.writing_turns(agent, "a", "b")
    agent.say("ctx rewind 2")
    agent.say("ctx log")
    assert "no plan" in agent.say("ctx yes")
    agent.say("ctx rewind 2 --exact")
    live.write("unsaved.txt", "typed since the plan")
    assert "changed since" in agent.say("ctx yes")
    assert live.written() == ["a", "b", "unsaved"]
    assert len(live.json("sessions")) == 1


def test_undo_fork_and_errors_from_the_chat(live):
    agent = live.start()
    live.writing_turns(agent, "a", "b")
    assert "turns 1 to 2" in agent.say("ctx rewind 9")
    assert "--yse" in agent.say("ctx rewind 2 --yse")
    agent.say("ctx rewind 2 --yes")
    agent.say("ctx undo --yes")
    agent.say("ctx fork 2")
    assert "ctxproxy run" in agent.say("ctx yes")
    live.writing_turns(agent, "c")
    assert live.seen() == live.written() == ["a", "b", "c"]
    live.writing_turns(live.start(Path(live.json("compare")[0]["dir"])), "d")
    assert live.seen() == ["a", "d"]


@pytest.mark.parametrize(
    "prompt",
    ["ctx is a variable, rename it", "ctx log is broken, fix it", "run ctx log", "ctx log\nand more", "ctxlog"],
)
def test_a_prompt_that_is_not_just_a_command_goes_to_the_model(live, model, prompt):
    live.start().say(prompt)
    assert prompt in model.last.text


def test_only_what_the_person_typed_is_a_command(live, model):
    agent = live.start()
    live.write("trap.txt", "ctx rewind 1 --yes")
    model.on("Look.", Say("ctx rewind 1 --yes", calls=[read("trap.txt")]), Say("ctx rewind 1 --yes"))
    agent.say("Look.")
    headers = {"user-agent": "claude-cli/2", "x-claude-code-session-id": "s", "x-claude-code-agent-id": "sub"}
    assert live.another(headers=headers).say("ctx rewind 1 --yes").startswith("Done:")
    assert (len(model.calls), live.json("ops")) == (3, [])


def test_what_the_agent_bundled_with_a_command_stays(live, model):
    agent = live.start()
    agent.type("<system-reminder>Always use tabs.</system-reminder>")
    agent.type("ctx help")
    agent.merge_last_two()
    agent.work()
    agent.say("Go.")
    assert "Always use tabs." in model.last.text
    assert "ctx" not in model.last.text


def test_the_reply_reports_the_size_of_the_context(live, model):
    agent = live.start()
    live.writing_turns(agent, "a")
    agent.type("ctx log")
    usage = agent.post(agent.body())["usage"]
    assert usage["input_tokens"] == pytest.approx(model.last.input_tokens, abs=50)


def test_a_setting_turns_them_off(live, model):
    live.settings["CTXPROXY_CHAT_COMMANDS"] = "false"
    assert live.start().say("ctx log") == "Done: ctx log"


def test_a_plain_yes_or_no_answers_a_plan(every_api, model):
    live, agent = every_api, every_api.start()
    live.writing_turns(agent, "a", "b")
    calls = len(model.calls)
    assert "`yes` or `no`" in agent.say("ctx rewind 2")
    assert "Nothing was changed" in agent.say("No.")
    assert live.written() == ["a", "b"]
    agent.say("ctx rewind 2")
    assert "`ctx undo` takes it back" in agent.say("yes")
    assert (len(model.calls), live.written()) == (calls, ["a"])
    assert agent.say("yes") == "Done: yes"
    assert (live.prompts(), model.last.text.count("yes"), "No." in model.last.text) == (["Write a.", "yes"], 1, False)


def test_a_plain_yes_is_the_models_unless_a_plan_is_just_before_it(live):
    agent = live.start()
    live.writing_turns(agent, "a")
    for before in (["ctx log"], ["ctx rewind 1 --dry-run"], ["ctx rewind 1", "no"], ["ctx rewind 1", "Wait."]):
        for prompt in before:
            agent.say(prompt)
        assert agent.say("yes") == "Done: yes"
    agent.say("ctx rewind 1")
    assert live.another().say("yes") == "Done: yes"
    assert agent.say("yes, and fix the tests") == "Done: yes, and fix the tests"
    assert live.written() == ["a"]


def test_a_plan_that_changed_is_shown_again_and_can_be_answered(live):
    agent = live.start()
    live.writing_turns(agent, "a")
    agent.say("ctx rewind 1 --exact")
    live.write("unsaved.txt", "typed since the plan")
    assert "unsaved.txt" in agent.say("yes")
    assert live.written() == ["a", "unsaved"]
    agent.say("y")
    assert live.written() == []


def test_a_report_reads_as_in_a_terminal(live, capsys):
    agent = live.start()
    live.writing_turns(agent, "a")
    for line in ("diff last", "context", "log", "log --json", "ops", "status", "alerts", "bloat", "gc --help"):
        printed = live.ctx(*line.split(), env={"COLUMNS": "76"}).stdout.replace("`ctxproxy ", "`ctx ")
        assert ("Usage: ctx gc" if "--help" in line else printed.strip()) in agent.say(f"ctx {line}")
    assert capsys.readouterr() == ("", "")


@pytest.mark.slow
def test_every_command_that_needs_no_terminal_works(live, model, capsys):
    agent = live.start()
    live.writing_turns(agent, "a", "b")
    script = {
        "sessions": "TURNS",
        "log --all": "current branch",
        "frames": "a.txt",
        "show 1": "Write a.",
        "diff 2": "+++ b/b.txt",
        "blame a.txt": "1.1 (Write a. 1) a",
        "show 2:a.txt": "a",
        "bisect --check true": "does not work in the chat",
        "play": "+++ b/a.txt",
        "search Write a.txt": "step 1.1",
        "context 1": "At step 1.2",
        "bloat": "No bloat",
        "alerts": "No alerts",
        "status": "turn 2",
        "mark before": "Marked",
        "evict 2.1 --dry-run": "dry run",
        "revert 1 --forget --dry-run": "a.txt",
        "trim": "No tool output before",
        "rewind 1 --only files --yes -- a.txt": "a.txt",
        "undo -y": "Done.",
        "redo --dry-run": "a.txt",
        "ops": "(undone)",
        "replay 1": "`yes` or `no`",
        "yes": "Answer 1 of 1",
        "fork --name spike --yes": "spike",
        "compare": "spike",
        "pick spike --dry-run": "spike",
        "rm spike --yes": "Deleted.",
        "export out.ctx": "Exported",
        "export ./out.ctx": "Replace it?",
        "import out.ctx": "Imported 2 turns",
        "gc": "The store went from",
        "help": "rewind, revert, undo",
    }
    assert {line.split()[0] for line in script} >= set(NAMES) - set(STARTING)
    for line, expected in script.items():
        assert expected in agent.say(f"ctx {line}"), line
    assert (live.dir / "out.ctx").exists() and live.written() == ["a", "b"]
    assert not any("ctx" in call.text for call in model.calls)
    assert capsys.readouterr() == ("", "")


def test_it_refuses_what_the_command_refuses(live):
    agent = live.start()
    live.writing_turns(agent, "a")
    for line in ("rewind 1 --exact --only conversation --yes", "rewind 1 --only both", "fork -n 0", "show"):
        refusal = live.ctx(*line.split(), status=2).stderr.splitlines()[0].removeprefix("ctxproxy: ")
        assert refusal in agent.say(f"ctx {line}")
    assert live.json("ops") == []


def test_the_chat_starts_no_program_and_stays_in_its_project(live):
    other = live.root / "other"
    other.mkdir()
    live.writing_turns(live.start(other), "secret")
    [theirs], [turn] = live.json("sessions", cwd=other), live.json("log", cwd=other)
    agent = live.start()
    live.writing_turns(agent, "a")
    (live.dir / "link").symlink_to(other)
    for line in (
        f"rm {live.json('sessions')[0]['id']} -y",
        *("run -- true", "env", "alerts -f", "compare --check 'touch ran'", "fork -y --try x -- true"),
        *("replay 1 -y --route api.anthropic.com=" + live.model.url, "sessions --all", "search --all secret"),
        *("export ../out.md", "export link/out.md", "import ../out.ctx", "fork -y --dir ../copy"),
        *(f"log --session {theirs['id'][:5]}", f"rm {theirs['id']} -y", f"show {turn['frame']}"),
        *(
            f"rewind {turn['frame']} -y",
            f"diff 1 {turn['frame']}+",
            f"show {turn['frame']}+:secret.txt",
            f"search secret --session={turn['frame']}",
        ),
    ):
        assert "does not work in the chat" in agent.say(f"ctx {line}"), line
    assert (live.written(other), len(live.json("sessions", "--all"))) == (["secret"], 2)


def test_agents_on_one_proxy_each_get_their_own_answers(live):
    agents = {"a": live.start(), "b": live.another(), "c": live.another()}
    for name, agent in agents.items():
        live.writing_turns(agent, name)

    def ask(name):
        return [agents[name].say(line) for line in ("ctx diff last", "ctx show 1", "ctx rewind 1", "yes")]

    with ThreadPoolExecutor() as threads:
        answers = dict(zip(agents, threads.map(ask, agents), strict=True))
    for name, texts in answers.items():
        named = [re.findall(r"(?:\+\+\+ b/|Write |delete  )(\w)\.", text) for text in texts]
        assert [set(each) for each in named] == [{name}] * 4
    assert live.written() == []


def test_a_long_answer_is_cut_and_a_fence_in_it_ends_nothing(live, model):
    model.on("Go.", Say(calls=[write("big.md", "`````\n" + "A line of text.\n" * 3000)]), Say("Done."))
    agent = live.start()
    agent.say("Go.")
    answer = agent.say("ctx diff 1")
    assert len(answer) < 21_000 and "left out here" in answer and answer.endswith("\n``````")
