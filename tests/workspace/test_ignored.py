"""What is ignored is what git ignores, and no rewind touches what is not captured of it."""

import os
import random

import pytest

from ctxproxy.workspace import Folder, Limits
from ctxproxy.workspace.snapshots.patterns import Patterns
from tests.workspace.kit import Space, left, seeds


def test_a_rule_taken_back_still_protects_its_files_at_a_second_rewind(space):
    space.write(".gitignore", "*.log\n")
    space.commit_all()
    tree = space.snapshot()
    space.write(".gitignore", "*.log\ndist/\n")
    space.write("dist/x", "precious")
    for _ in range(3):
        assert left(space.rewind(tree)) == {"dist": "ignored"}
        assert (space.read(".gitignore"), space.read("dist/x")) == ("*.log\n", "precious")
        space.write("f", "the next turn")
        space.snapshot()
        space.reopen()


def test_another_process_learns_what_stays_ignored(space):
    tree = space.snapshot()
    space.write(".gitignore", "dist/\n")
    space.write("dist/x")
    space.snapshot()
    command = Space(space.root, space.store_path)
    command.rewind(tree)
    command.close()
    assert space.ignored() == {"dist"}


@pytest.mark.parametrize("how", ["deleted", "tracked", "included"])
def test_a_path_stops_staying_ignored(space, how):
    space.git("init", "-q")
    tree = space.snapshot()
    space.write(".gitignore", "a.o\n")
    space.write("a.o")
    space.rewind(tree)
    assert (space.captured(), space.folder.kept_ignored()) == (set(), [b"a.o"])
    if how == "deleted":
        (space / "a.o").unlink()
        space.snapshot()
        space.write("a.o")
    elif how == "tracked":
        space.git("add", "a.o")
    else:
        space.reopen(include=["a.o"])
    assert space.captured(ignored=how == "included") == {"a.o"}


def test_ignored_at_the_snapshot_and_not_now(space):
    space.write(".gitignore", "dist/\na.o\n")
    space.write("dist/deep/x", "precious")
    space.write("a.o", "secret")
    state, tree = space.state(), space.snapshot()
    space.write(".gitignore", "")
    assert "dist/deep/x" in space.captured()
    assert left(space.rewind(tree)) == {"dist": "ignored", "a.o": "ignored"}
    assert space.state() == state


def test_captured_then_and_ignored_now(space):
    space.write("dist/x", "old")
    tree = space.snapshot()
    space.write(".gitignore", "dist\n")
    space.write("dist/x", "new")
    for _ in range(2):
        assert left(space.rewind(tree)) == {"dist": "ignored"}
        assert space.read("dist/x") == "new"


def test_an_ignored_file_in_the_way_is_named_and_kept(space):
    space.write(".gitignore", "*.o\n")
    space.write("x", "a file")
    tree = space.snapshot()
    (space / "x").unlink()
    space.write("x/in/a.o", "precious")
    space.write("x/code")
    assert left(space.rewind(tree)) == {"x": "in-the-way", "x/in": "in-the-way", "x/in/a.o": "ignored"}
    assert (space.read("x/in/a.o"), os.listdir(space / "x")) == ("precious", ["in"])


def test_global_excludes_and_info_exclude_are_followed_as_they_change(space, home):
    space.git("init", "-q")
    for name in ("a", "b", "c", "d/e"):
        space.write(name)
    assert space.ignored() == set()
    space.write(".git/info/exclude", "a\ne\n")
    assert space.ignored() == {"a", "d/e"}
    space.write(home / ".config/git/ignore", "b\n")
    assert space.ignored() == {"a", "b", "d/e"}
    space.write(home / "mine", "c\n")
    space.git("config", "--global", "core.excludesFile", "~/mine")
    assert space.ignored() == {"a", "c", "d/e"}
    space.write(".gitignore", "!a\n")
    assert space.ignored() == {"c", "d/e"}


def test_a_tracked_file_is_captured_though_ignored(space, settled):
    space.git("init", "-q")
    space.write(".gitignore", "*.lock\nbuild/\n")
    for name in ("a.lock", "b.lock", "build/deep/kept", "build/deep/junk", "build/out/junk"):
        space.write(name)
    assert space.captured() == {".gitignore"}
    space.git("add", "-f", "a.lock", "build/deep/kept")
    assert space.captured() == {".gitignore", "a.lock", "build/deep/kept"}
    space.git("rm", "-q", "--cached", "a.lock")
    assert space.captured() == {".gitignore", "build/deep/kept"}


def test_bom_and_crlf_read_the_same(space):
    space.write(".gitignore", b"\xef\xbb\xbfa\r\nb/\r\n")
    for name in ("a", "b/f", "c"):
        space.write(name)
    assert space.ignored() == {"a", "b"}


def test_ignore_case_follows_the_repository(space):
    space.git("init", "-q")
    space.git("config", "core.ignoreCase", "false")
    space.write(".gitignore", "*.log\n")
    space.write("A.LOG")
    assert space.ignored() == set()
    space.git("config", "core.ignoreCase", "true")
    assert space.ignored() == {"A.LOG"}


def test_include_and_exclude(space):
    space.write(".gitignore", ".env\ndata/\nnode_modules/\ncache/\n")
    for name in (".env", "data/db/dev.db", "data/dump", "node_modules/p/.env", "cache/a/b", "cache/no", "vendor/v"):
        space.write(name)
    space.commit_all()
    space.reopen(include=[".env", "data/db/*.db", "cache/"], exclude=["/vendor", "no"], max_ignored_bytes=0)
    assert space.captured() == {".gitignore"}
    assert space.captured(ignored=True) == {".env", "data/db/dev.db", "cache/a/b"}


def test_our_own_state_is_never_captured(tmp_path):
    space = Space(tmp_path / "work", tmp_path / "work/files.db")
    space.write("state/frames.db")
    space.write("f")
    space.folder = Folder(space.root, space.store, Limits(include=["*"]), skip=[space / "state"])
    assert space.captured() == {"f"}
    assert space.snapshot() == space.snapshot()
    space.close()


def test_rules_from_above_the_workspace_apply(plain):
    plain.write(".gitignore", "*.o\n/pkg/app/gen\nscratch/\n")
    plain.write("pkg/.gitignore", "tmp\n")
    for name in ("pkg/app/a.o", "pkg/app/gen", "pkg/app/tmp", "pkg/app/kept.o", "pkg/app/f", "scratch/a.o"):
        plain.write(name)
    plain.git("init", "-q")
    plain.git("add", "-f", "pkg/app/kept.o")
    for root, expected in (("pkg/app", {"f", "kept.o"}), ("scratch", {"a.o"})):
        inner = Space(plain / root, plain.store_path)
        assert inner.captured() == expected
        inner.close()


def test_rules_hold_without_git(space, monkeypatch):
    space.write(".gitignore", "junk\n")
    space.write("junk")
    space.commit_all()
    monkeypatch.setenv("PATH", "")
    assert space.ignored() == {"junk"}


def test_many_stars_take_no_time():
    assert Patterns(b"*a" * 30 + b"*b").match(b"a" * 200, b"a" * 200, False) is None


NAMES = ["a", "b", "ab", "a.c", "B", "1", "a b", "a ", "#a", "!a", "[a]", "*", "é", "-", "]", "a\\"]
PIECES = [*NAMES, "*", "*", "**", "?", "a*", "*b", "*.c", "a*b*", "[ab]", "[!a]", "[^a-b]*", "[]-]", "[[:digit:]]"]
PIECES += ["\\#a", "\\!a", "\\*", "a\\ ", "\\[a]", "[a", "??", "[b-a]", "[[:nope:]]", "***", "[\\]]", "[a/b]", "[+-0]"]


@pytest.mark.parametrize("seed", seeds(6))
def test_random_rules_ignore_what_git_ignores(watched, seed):
    rng = random.Random(seed)
    watched.git("init", "-q")
    folders = [""]
    for _ in range(150):
        path = rng.choice(folders) + rng.choice(NAMES)
        if (watched / path).exists():
            continue
        if rng.random() < 0.2:
            (watched / path).mkdir()
            folders.append(path + "/")
        else:
            watched.write(path)
            if rng.random() < 0.04:
                watched.git("--literal-pathspecs", "add", "--", path)

    def rule():
        body = "/".join(rng.choices(PIECES, k=rng.choice([1, 1, 1, 2, 2, 3])))
        return rng.choice(["", "", "", "!", "/", "!/"]) + body + rng.choice(["", "", "", "/", " ", "\r"])

    for _ in range(40):
        path = rng.choice([".gitignore", ".git/info/exclude", rng.choice(folders) + ".gitignore"])
        watched.write(path, "\n".join(rule() for _ in range(rng.randint(1, 6))))
        listed = watched.git("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        assert watched.captured() == set(os.fsdecode(listed).split("\0")[:-1]), watched.read(path)
