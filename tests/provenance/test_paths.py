"""`show REF:PATH`, and the paths after `--`."""

import base64

import pytest

import ctxproxy
from tests.provenance.kit import turn


@pytest.fixture
def session(live):
    agent = live.start()
    turn(live, agent, "Lib.", "echo 'VALUE = 2' > src/lib.py; echo doc > src/a.md")
    turn(live, agent, "Top.", r"rm notes.txt; printf 'a\0\377\r\n' > data.bin; echo x >> app.py")
    turn(live, agent, "Page.", "mkdir 'src/[id]'; echo page > 'src/[id]/page.py'")
    return live


def test_show_gives_a_files_bytes_at_a_point(session):
    src = session.dir / "src"
    assert session.ctx("show", "1:src/lib.py").stdout == "VALUE = 1\n"
    for path in ("src/lib.py", "./lib.py", "lib.py", src / "lib.py"):
        assert session.ctx("show", f"1+:{path}", cwd=src).stdout == "VALUE = 2\n"
    assert session.ctx("show", "2:../notes.txt", cwd=src).stdout == "alpha\nbeta\ngamma\n"
    assert session.ctx("show", "last+:src").stdout == "[id]/\na.md\nlib.py\n"
    assert session.ctx("show", "1:", cwd=src).stdout == "app.py\nnotes.txt\nsrc/\n"
    assert session.ctx("show", "2+:data.bin").stdout == "a\0\ufffd\r\n"
    assert base64.b64decode(session.json("show", "2+:data.bin")["base64"]) == b"a\0\xff\r\n"
    with ctxproxy.open(session.dir, home=session.state) as opened:
        assert opened.show_file(3, "data.bin") == b"a\0\xff\r\n"
    assert "2+ the point after" in session.ctx("show", "2:data.bin", status=1).stderr
    session.ctx("show", ":app.py", status=2)


def test_log_diff_and_rewind_read_paths_as_git_does(session):
    for folder, typed, turns, files in [
        (".", ["notes.txt"], "2", ["notes.txt"]),
        (".", ["src/"], "31", ["src/[id]/page.py", "src/a.md", "src/lib.py"]),
        (".", ["*.py"], "321", ["app.py", "src/[id]/page.py", "src/lib.py"]),
        (".", ["*.py", ":!src"], "2", ["app.py"]),
        (".", ["src/[id]"], "3", ["src/[id]/page.py"]),
        ("src", ["*.py"], "31", ["src/[id]/page.py", "src/lib.py"]),
        ("src", ["a.md", ":/data.bin"], "21", ["data.bin", "src/a.md"]),
        ("src/[id]", ["*.py", "../../app.py"], "32", ["app.py", "src/[id]/page.py"]),
    ]:
        paths, cwd = ["--", *typed], session.dir / folder
        assert "".join(each["ref"] for each in session.json("log", *paths, cwd=cwd)) == turns
        assert [each["path"] for each in session.json("diff", "1", "last+", *paths, cwd=cwd)] == files
        assert [each["path"] for each in session.json("rewind", "1", "--dry-run", *paths, cwd=cwd)["files"]] == files


def test_a_rewind_of_paths_keeps_the_conversation_and_other_files(session):
    assert session.ctx("diff", "1", "--", "src/lib.py").stdout.count("diff --git") == 1
    session.ctx("rewind", "1", "--yes", "--", "notes.txt", "src/*.md")
    assert sorted(session.tree()) == ["app.py", "data.bin", "notes.txt", "src/[id]/page.py", "src/lib.py"]
    assert len(session.json("log")) == 3


def test_paths_that_match_nothing_change_nothing(session):
    before = session.tree()
    assert "nothing to take back" in session.ctx("rewind", "1", "--yes", "--", "*.rs", status=1).stderr
    assert session.json("log", "--", "*.rs") == session.json("diff", "1", "--", "*.rs") == []
    for line in ("rewind 1 2 --yes", "rewind 1 --only conversation --yes -- src", "diff -- src", "diff 1 2 3", "log 3"):
        session.ctx(*line.split(), status=2)
    assert session.tree() == before
