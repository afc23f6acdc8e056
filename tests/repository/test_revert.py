"""Reverting a step that moved the repository."""

import pytest

from tests.repository.kit import assert_sound, commit, warned


@pytest.mark.slow
def test_the_newest_commit_goes_and_stays_gone_through_a_rewind(repo):
    repo.turn(commit("a"))
    repo.turn("echo b > b.txt")
    before = repo.view()
    assert [each["ref"] for each in repo.do("revert", "1")["git"]] == ["refs/heads/main"]
    assert (repo.log(), repo.status()) == (["base"], ["?? b.txt"])
    assert repo.do("revert", "1")["op"] is None
    repo.do("undo")
    assert repo.view() == before
    repo.do("revert", "1")
    repo.do("rewind", "2")
    assert (repo.log(), repo.status()) == (["base"], [])
    assert_sound(repo.dir)


def test_a_commit_under_another_stays_and_its_reverse_is_uncommitted(repo):
    repo.turn(f"git switch -qc topic; {commit('a')}")
    repo.turn(commit("b"))
    plan = repo.do("revert", "1")
    assert (plan["git"], repo.log(), repo.status()) == ([], ["base", "Add a", "Add b"], [" D a.txt"])
    assert '"Add a"' in warned(plan) and "git revert --no-commit" in warned(plan)
    assert repo.person("git branch --show-current") == "topic"


def test_a_step_that_only_committed_leaves_the_work_uncommitted(repo):
    repo.turn("echo a > a.txt")
    repo.turn("git add -A; git commit -qm 'Add a'")
    assert repo.do("revert", "2", "--keep-git")["op"] is None
    assert "git repository" in repo.do("revert", "2")["notes"][0]
    assert (repo.log(), repo.status()) == (["base"], ["?? a.txt"])


def test_a_pushed_commit_stays(cloned):
    cloned.turn(f"{commit('a')}; git push -q")
    assert "pushed" in warned(cloned.do("revert", "1"))
    assert (cloned.log(), cloned.status()) == (["base", "Add a"], [" D a.txt"])
