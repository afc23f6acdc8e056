"""Recording the git state writes nothing in the repository, costs little, and stays on this machine."""

import gzip
import time

import pytest

from ctxproxy.workspace.repository import commands
from ctxproxy.workspace.repository.reading import Reader
from tests.repository.kit import PRUNE, commit, settle_home, sh, warned
from tests.support.project import tree_of


def times_in(folder):
    return {path: path.lstat().st_ctime_ns for path in (folder, *folder.rglob("*"))}


def test_recording_and_planning_write_nothing_in_the_repository(repo):
    repo.person("echo 1 >> notes.txt; git stash -q; git add -N .; touch app.py")
    held = times_in(repo.dir / ".git")
    repo.turn("true")
    assert times_in(repo.dir / ".git") == held
    repo.turn(f"git stash drop -q; {commit('a')}; {PRUNE}")
    held = times_in(repo.dir / ".git")
    assert len(repo.live.json("rewind", "2", "--dry-run")["git"]) == 2
    assert times_in(repo.dir / ".git") == held


def test_git_is_not_run_while_nothing_changes(tmp_path, monkeypatch):
    settle_home(tmp_path, monkeypatch)
    (work := tmp_path / "work").mkdir()
    sh(work, f"git init -q; {commit('a')}; git branch deep/er/one")
    runs, run_git, reader = [], commands.run_git, Reader(work)
    monkeypatch.setattr(commands, "run_git", lambda *words, **more: runs.append(words[1]) or run_git(*words, **more))

    def runs_after(script):
        sh(work, script)
        # Until a file's time is a clock tick old, it proves nothing.
        time.sleep(0.03)
        runs.clear()
        reader.read()
        return runs

    assert runs_after("true")
    assert runs_after("echo b > b.txt; git log") == []
    assert runs_after("git add b.txt") == ["diff-index"]
    assert not reader.has_news
    sh(work, "git branch deep/er/two")
    assert reader.has_news
    assert "refs/heads/deep/er/two" in reader.read().branches


@pytest.mark.slow
def test_an_export_holds_no_git_state(repo, tmp_path):
    repo.person("git branch hidden-branch; echo hidden-blob >> notes.txt; git stash -q -m hidden-stash")
    repo.agent = repo.live.start()
    repo.agent.type(repo.script("echo x > a.txt; git add a.txt"))
    repo.agent.ask()
    repo.person("git branch hidden-later")
    repo.agent.report(repo.agent.run_tools())
    repo.agent.ask()
    repo.live.ctx("export", tmp_path / "out.ctx", "--all")
    exported = gzip.decompress((tmp_path / "out.ctx").read_bytes())
    assert b"a.txt" in exported
    assert b"hidden-" not in exported
    assert b".git/" not in exported


@pytest.mark.slow
def test_an_excluded_file_is_not_stored_as_a_git_object_and_gc_keeps_the_rest(repo):
    repo.live.settings["CTXPROXY_EXCLUDE"] = "private/"
    repo.person("mkdir private; echo secret > private/key; echo staged > notes.txt; git add -A")
    repo.turn(f"git reset -q; {PRUNE}")
    repo.live.stop()
    repo.live.ctx("gc")
    assert "git has pruned" in warned(repo.do("rewind", "1"))
    assert repo.status() == ["M  notes.txt", "?? private/"]


@pytest.mark.slow
def test_a_session_recorded_with_no_git_state_leaves_the_repository(repo):
    repo.turn(commit("a"))
    repo.live.stop()
    with repo.live.app() as app:
        app.store.database.run("UPDATE spans SET git_before = NULL, git_after = NULL")
        app.store.database.run("UPDATE workspaces SET git = NULL")
    held = tree_of(repo.dir / ".git")
    assert "git has moved from main" in warned(repo.do("rewind", "1"))
    assert (tree_of(repo.dir / ".git"), repo.status()) == (held, [" D a.txt"])


@pytest.mark.slow
@pytest.mark.parametrize("damage", ["echo junk > .git/index", "echo junk > .git/HEAD", "rm -rf .git"])
def test_a_damaged_repository_does_not_stop_the_recording_or_the_files(repo, damage):
    repo.turn(commit("a"))
    repo.turn(f"echo x > b.txt; {damage}")
    repo.do("rewind", "1")
    assert repo.live.written() == []
