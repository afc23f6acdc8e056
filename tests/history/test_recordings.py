"""What the real agents sent yields the turns that were typed, and each call gets its kind."""

import json
import re

import pytest

from ctxproxy.actions import views
from ctxproxy.actions.recording import Call, Client, Recording
from ctxproxy.dialects import recognise
from tests.support.shared import SHARED, recorded, shared_path

NAMES = sorted(path.name.removesuffix(".jsonl.gz") for path in (SHARED / "traffic").glob("*.jsonl.gz")) or ["absent"]
# The current branch of each session, where that is not simply all that was typed, in one session.
BRANCHES = {
    "claude-interactive": lambda typed: [[each for each in typed if each != "Explain @AGENTS.md please."]],
    "claude-resume": lambda _: [
        ["Say hello.", "Resumed at turn one.", "Other model."],
        ["Say hello.", "List the files.", "Resumed.", "Forked."],
        ["Cleared."],
    ],
    "codex-ws-own-rewind-fork-resume": lambda typed: [
        [typed[0], "Say four", "Say six"],
        [typed[0], "Say four", "Say five"],
    ],
    "codex-ws-tui-title": lambda typed: [[typed[0]], ["Say second"]],
    "gemini-subagent-errors-resume": lambda typed: [[each for each in typed if each != "Say three"]],
    "gemini-tui": lambda typed: [[each for each in typed[:-2] if each != "Say three"], typed[-2:]],
    "gemini-side-calls": lambda typed: [typed[:2], [typed[2]], [typed[3]]],
}


def listed(name):
    """The prompts that start turns, and the kind of each line, from the recordings' own listing."""
    section = shared_path("traffic/README.md").read_text().split(f"## {name}.jsonl.gz\n")[1].split("\n## ")[0]
    kinds = {}
    if "- Typed:" in section:
        typed = re.findall(r"`([^`]+)`", re.search(r"- Typed: (.*)", section)[1])
        for kind, numbers in re.findall(r"(\w+)(?: \([^)]*\))? ([\d, -]+)", re.search(r"- Lines: (.*)", section)[1]):
            for first, last in re.findall(r"(\d+)(?:-(\d+))?", numbers):
                kinds |= dict.fromkeys(range(int(first), int(last or first) + 1), kind)
    else:
        typed = re.findall(r"^- `([^`]+)`:", section, re.MULTILINE)
        kinds = {int(line): kind for line, kind in re.findall(r"(\d+) (main|side|subagent|compaction)\b", section)}
    return [each for each in typed if not each.startswith(("/", "!", "ctx "))], [kinds[line] for line in sorted(kinds)]


def play(app, workspace, exchanges):
    client, nodes = Client("run", str(workspace)), []
    for each in exchanges:
        dialect, endpoint = recognise(each["method"], "/" + each["url"].split("/", 3)[3])
        headers = {name.lower(): value for name, value in each["headers"].items()}
        call = Call(dialect, endpoint, each["method"], each["url"], headers, client, "proxy")
        recording = Recording.begin(app, call, json.dumps(each["request"]).encode())
        response = each["response"]
        content = response if isinstance(response, str) else "\n".join(map(json.dumps, response))
        status = 200 if each["method"] == "WS" else each["status"]
        recording.finish(status, recording.fold(status, "", content.encode()))
        nodes.append(recording.node)
    return nodes


@pytest.mark.parametrize("name", NAMES)
def test_a_recording_yields_its_turns(project, name):
    typed, kinds = listed(name)
    exchanges = recorded(f"traffic/{name}")
    with project.app() as app:
        nodes = play(app, project.dir, exchanges)
        sessions = sorted(app.store.sessions.recent(None), key=lambda session: session.created)
        branches = [[turn["prompt"] for turn in reversed(views.log_json(app, session))] for session in sessions]
        assert branches == BRANCHES.get(name, lambda typed: [typed])(typed)
        assert {session.agent for session in sessions} == {name.split("-")[0]}
        # The proxy answers a chat command, and any side call about one.
        answered = ["main" if node.chain else "side" for node in nodes]
        assert [
            kind if node.kind == "local" else node.kind for node, kind in zip(nodes, answered, strict=True)
        ] == kinds
        for node, each in zip(nodes, exchanges, strict=True):
            assert app.store.frames.body(app.store.frames.get(node.id).sent) == each["request"]
            if node.kind == "subagent":
                assert re.search("agent|task", app.store.frames.get(node.origin).tool_calls[0].name, re.IGNORECASE)


def test_what_claude_code_remembers_of_a_popped_turn_is_scrubbed(project):
    exchanges = recorded("traffic/claude-after-rewind")
    with project.app() as app:
        play(app, project.dir, exchanges[:7])
        project.ctx("rewind", "3", "--yes", "--only", "conversation")
        nodes = play(app, project.dir, exchanges[7:])
        sent, upstream = (
            json.dumps(app.store.frames.body(getattr(app.store.frames.get(nodes[-1].id), column))["messages"])
            for column in ("sent", "upstream")
        )
    assert "POPPED" in sent.split("Loop.")[1]
    assert "POPPED" not in upstream
    assert "Primary working directory: /home/dev/app/sub (was" in upstream


def test_an_older_claude_code_reads_a_file_again_after_a_rewind(project):
    text = json.dumps(recorded("traffic/claude-2.1.200-after-rewind"))
    exchanges = json.loads(text.replace("/home/dev/app", str(project.dir)))
    with project.app() as app:
        play(app, project.dir, exchanges[:9])
        project.ctx("rewind", "3", "--yes", "--only", "conversation")
        frame = app.store.frames.get(play(app, project.dir, exchanges[9:])[-1].id)
        sent, upstream = (json.dumps(app.store.frames.body(body)["messages"]) for body in (frame.sent, frame.upstream))
    assert "Wasted call" in sent
    assert "Wasted call" not in upstream
    assert r"1\talpha\n2\tbeta\n3\tgamma" in upstream
