"""A rewind takes back the given changes and keeps everyone else's."""

import shutil

import pytest

from tests.workspace.kit import left


def text(**replaced):
    return "".join(replaced.get(f"l{number}", f"line {number}") + "\n" for number in range(20))


def conflicts(plan):
    return {conflict.path: conflict.reason for conflict in plan.conflicts}


def test_other_peoples_files_are_kept(plain):
    plain.write("a", "old")
    plain.write("b", "old")
    with plain.step(changes := []):
        plain.write("a", "agent")
        plain.write("new/agent")
    plain.write("b", "person")
    plain.write("new/person")
    plan = plain.plan_back(changes)
    plain.apply(plan)
    assert (plain.read("a"), plain.read("b"), plan.left) == ("old", "person", [])
    assert plain.captured() == {"a", "b", "new/person"}


def test_a_session_that_changed_nothing_takes_nothing_back(plain):
    with plain.step(changes := []):
        pass
    plain.write("f", "the other session")
    assert plain.plan_back(changes).edits == []


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_edits_by_turns_in_one_file_are_merged(plain, ending):
    def write(**lines):
        plain.write("f", text(**lines).replace("\n", ending))

    write()
    with plain.step(changes := []):
        write(l1="agent")
    write(l1="agent", l6="person")
    with plain.step(changes):
        write(l1="agent again", l6="person", l12="agent")
    write(l1="agent again", l6="person", l12="agent", l18="pulled")
    plan = plain.plan_back(changes)
    plain.store.collect(list)
    plain.apply(plan)
    assert plan.merged == [b"f"]
    assert (plain / "f").read_bytes() == text(l6="person", l18="pulled").replace("\n", ending).encode()


def test_the_same_lines_conflict_and_are_shown(plain):
    plain.write("f", text())
    with plain.step(changes := []):
        plain.write("f", text(l3="agent"))
    plain.write("f", text(l3="person"))
    plan = plain.plan_back(changes)
    assert (conflicts(plan), plan.edits) == ({b"f": "same-lines"}, [])
    assert "person\n=======\nline 3" in plan.conflicts[0].detail


def put(space, content):
    (space / "f").unlink(missing_ok=True)
    if isinstance(content, int):
        space.write("f", mode=content)
    elif content and content.startswith("->"):
        (space / "f").symlink_to(content[2:])
    elif content:
        space.write("f", content)


@pytest.mark.parametrize(
    ("first", "agent", "person", "reason"),
    [
        (None, "made", "edited", "changed"),
        ("old", "new", None, "deleted"),
        ("old", None, "another", "created"),
        ("\0a", "\0b", "\0c", "binary"),
        ("->a", "->b", "->c", "changed"),
        ("old", "new", "->c", "changed"),
        (0o644, 0o755, 0o600, "mode"),
    ],
)
def test_what_cannot_be_merged_is_a_conflict(plain, first, agent, person, reason):
    put(plain, first)
    with plain.step(changes := []):
        put(plain, agent)
    put(plain, person)
    plan = plain.plan_back(changes)
    assert (conflicts(plan), plan.edits) == ({b"f": reason}, [])


def test_a_change_already_taken_back_by_hand_is_no_conflict(plain):
    plain.write("f", "old")
    with plain.step(changes := []):
        plain.write("f", "one")
        plain.write("made", "one")
    plain.write("made", "by hand")
    with plain.step(changes):
        plain.write("f", "two")
        plain.write("made", "two")
    plain.write("f", "old")
    (plain / "made").unlink()
    plan = plain.plan_back(changes)
    assert (plan.edits, plan.conflicts) == ([], [])


def test_mode_and_content_are_taken_back_apart(plain):
    plain.write("a", "\0old", mode=0o644)
    plain.write("b", "\0old", mode=0o644)
    with plain.step(changes := []):
        plain.write("a", "\0agent")
        (plain / "b").chmod(0o755)
    (plain / "a").chmod(0o600)
    plain.write("b", "\0person")
    plain.apply(plain.plan_back(changes))
    assert plain.state() == {b"a": (0o100600, b"\0old"), b"b": (0o100644, b"\0person")}


def test_a_file_that_was_too_large_only_in_between_comes_back(plain):
    plain.reopen(max_file_bytes=5)
    plain.write("f", "old")
    changes = []
    for content in ("far too large", "new"):
        with plain.step(changes):
            plain.write("f", content)
    plain.apply(plain.plan_back(changes))
    assert plain.read("f") == "old"


def test_a_file_that_a_step_stopped_ignoring_is_not_taken_for_new(plain):
    plain.reopen(max_ignored_bytes=0)
    plain.write(".gitignore", "data\n")
    plain.write("data/x", "precious")
    with plain.step(changes := []):
        plain.write(".gitignore", "")
    plan = plain.plan_back([change for change in changes if change.path != b"data"])
    assert ([edit.path for edit in plan.edits], left(plan)) == ([b".gitignore"], {"data/x": "ignored"})


def test_a_folder_that_someone_removed_is_made_again_for_a_file(plain):
    plain.write("d/e/f", "old")
    with plain.step(changes := []):
        (plain / "d/e/f").unlink()
    shutil.rmtree(plain / "d")
    plain.apply(plain.plan_back(changes))
    assert plain.read("d/e/f") == "old"


def test_a_folder_that_someone_replaced_by_a_link_is_a_conflict(plain, tmp_path):
    plain.write("d/f")
    with plain.step(changes := []):
        (plain / "d/f").unlink()
    (plain / "d").rmdir()
    (plain / "d").symlink_to(tmp_path)
    plan = plain.plan_back(changes)
    assert (conflicts(plan), plan.edits) == ({b"d/f": "not-a-folder"}, [])


def test_a_file_cannot_replace_a_folder_that_others_use(plain):
    plain.write("x")
    with plain.step(changes := []):
        (plain / "x").unlink()
        plain.write("x/agent")
    plain.write("x/person")
    assert conflicts(plain.plan_back(changes)) == {b"x": "not-empty"}


def test_only_some_paths(plain):
    for name in ("src/a", "src/b", "src2/a", "private/keep", "private/other"):
        plain.write(name, "old")
    (plain / "private").chmod(0o700)
    tree = plain.snapshot()
    shutil.rmtree(plain / "private")
    for name in ("src/a", "src/new", "src2/a"):
        plain.write(name, "new")
    plain.rewind(tree, only=[b"src/", b"private/keep"])
    assert {name: plain.read(name) for name in plain.captured()} == {
        "src/a": "old",
        "src/b": "old",
        "src2/a": "new",
        "private/keep": "old",
    }
    assert (plain / "private").stat().st_mode & 0o777 == 0o700


def test_without_git_a_merge_is_a_conflict(plain, monkeypatch):
    plain.write("f", text())
    with plain.step(changes := []):
        plain.write("f", text(l1="agent"))
    plain.write("f", text(l1="agent", l9="person"))
    monkeypatch.setenv("PATH", "")
    assert conflicts(plain.plan_back(changes)) == {b"f": "no-git"}
