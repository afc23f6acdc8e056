"""A pick brings a fork's commits as commits, where the original has not moved on."""

from pathlib import Path

import pytest

from tests.repository.kit import Repo, assert_sound, commit, warned

pytestmark = pytest.mark.slow


def forked(repo, *words):
    [made] = repo.live.json("fork", *words, "--name", "try")
    fork = Repo(repo.live)
    fork.dir = Path(made["dir"])
    fork.agent = repo.live.start(fork.dir, made["session"])
    return fork


def test_commits_and_staged_work_arrive_and_go_again(repo):
    repo.turn(commit("a"))
    fork = forked(repo)
    fork.turn(commit("b"))
    fork.turn(f"{commit('c')}; echo d > d.txt; git add d.txt")
    repo.person("echo mine >> notes.txt; git add notes.txt")
    before = repo.view()
    assert repo.live.json("pick", "try", "--keep-git", "--dry-run")["git"] == []
    plan = repo.do("pick", "try")
    assert ([each["ref"] for each in plan["git"]], warned(plan)) == (["refs/heads/main"], "")
    assert (repo.log(), repo.status()) == (["base", "Add a", "Add b", "Add c"], ["A  d.txt", "M  notes.txt"])
    repo.do("undo")
    assert repo.view() == before
    repo.do("redo")
    repo.do("rewind", "3")
    assert (repo.log(), repo.status()) == (["base", "Add a", "Add b"], ["M  notes.txt"])
    assert_sound(repo.dir)


def test_the_commits_that_the_fork_is_an_alternative_to_go(repo):
    repo.turn("true")
    repo.turn(commit("a"))
    forked(repo, "2").turn(commit("b"))
    repo.do("pick", "try")
    assert (repo.log(), repo.status()) == (["base", "Add b"], [])


def test_where_the_original_has_moved_on_the_work_arrives_uncommitted(repo):
    repo.turn("true")
    forked(repo).turn(commit("b"))
    repo.person(commit("mine"))
    assert "arrive uncommitted" in warned(repo.do("pick", "try"))
    assert (repo.log(), repo.status()) == (["base", "Add mine"], ["?? b.txt"])


@pytest.mark.parametrize("first", ["true", "git switch -qc topic"])
def test_the_persons_commit_in_a_fork_goes_only_with_the_pick(repo, first):
    repo.turn("true")
    fork = forked(repo)
    fork.person(f"{first}; {commit('mine')}")
    fork.turn(commit("b"))
    repo.do("pick", "try")
    repo.do("undo")
    assert repo.log() == ["base"]
    repo.do("redo")
    repo.do("rewind", "1")
    assert (repo.log(), repo.status()) == (["base", "Add mine"], [])


def test_a_rewind_in_a_fork_takes_back_an_inherited_commit_there_alone(repo):
    repo.turn("true")
    repo.turn(commit("a"))
    fork = forked(repo)
    fork.turn(commit("b"))
    repo.do("rewind", "2", cwd=fork.dir)
    assert (fork.log(), fork.status(), repo.log()) == (["base"], [], ["base", "Add a"])
