"""Whatever the agent did with git, a rewind leaves git saying what it said before, and undo what it said after."""

import pytest

from tests.repository.kit import PRUNE, assert_sound, warned

DIRTY = "echo staged >> notes.txt; git add notes.txt; echo unstaged >> notes.txt; echo mine > mine.txt"
RIVAL = (
    "git switch -qc side; echo side > notes.txt; git commit -qam side; echo more > more.txt; git add -A;"
    " git commit -qm more; git switch -q main; echo main > notes.txt; git commit -qam main"
)
STASHES = "for n in 1 2 3; do echo $n >> notes.txt; git stash -q -m entry$n; done"
UPSTREAM = (
    "git init -q --bare ../remote; git remote add origin ../remote; git push -qu origin main;"
    " echo new > new.txt; git add -A; git commit -qm new; git push -q origin main main:topic; git reset -q --hard HEAD~"
)
CASES = {
    "commit": (DIRTY, "echo x > a.txt; git add -A; git commit -qm 'Add a'"),
    "amend": (DIRTY, "git commit -qa --amend -m better"),
    "add": (DIRTY, "git add -A"),
    "unstage": (DIRTY, "git reset -q"),
    "intent to add": (
        "echo 1 > one; : > empty; git add -N one; git add empty",
        "git commit -qam all; echo 2 > two; git add -N two",
    ),
    "switch": (RIVAL, "git switch -q side"),
    "detach": (RIVAL, "git checkout -q side~; echo x > a.txt; git add -A; git commit -qm loose"),
    "attach": (RIVAL + "; git checkout -q side~", "git switch -q main"),
    "new branch": (DIRTY, "git switch -qc topic/one; git commit -qam work"),
    "deleted branch": (RIVAL, "git branch -D side"),
    "renamed branch": (UPSTREAM, "git branch -m main/old"),
    "tags": ("git tag -am old v1; git tag light; git pack-refs --all", "git tag -d v1 light; git tag -am new v2"),
    "stash": (DIRTY, "git stash -qu"),
    "stash pop": (STASHES, "git stash pop -q"),
    "stash drop": (STASHES, "git stash drop -q 'stash@{1}'"),
    "stash clear": (STASHES, "git stash clear"),
    "reflogs expired": ("echo 1 >> notes.txt; git stash -q", "git reflog expire --expire=now --all"),
    "reset --hard": (f"{RIVAL}; {DIRTY}", "git reset -q --hard HEAD~"),
    "reset --soft": (RIVAL, "git reset -q --soft HEAD~"),
    "pull": (UPSTREAM, "git pull -q"),
    "tracking branch": (UPSTREAM, "git switch -q topic"),
    "merge in conflict": (RIVAL, "git merge side"),
    "rebase in conflict": (RIVAL, "git switch -q side; git rebase main"),
    "cherry-picks in conflict": (RIVAL, "git cherry-pick side~ side"),
    "merge concluded": (RIVAL + "; git merge side || true", "echo both > notes.txt; git commit -qam merged"),
    "rebase aborted": (RIVAL + "; git rebase side || true", "git rebase --abort"),
    "bisect": (RIVAL, "git bisect start side side~2"),
    "a script": ("echo 'git commit -qam release; git tag v1' > ../release.sh; echo x >> app.py", "sh ../release.sh"),
    "odd names": ("", "f=$(printf 'a\\377\\n*'); echo x > \"$f\"; git add -A; git switch -qc $(printf 'b\\377')"),
    "file to folder": ("", "git rm -q app.py; mkdir app.py; echo x > app.py/f; git add -A; git commit -qm folder"),
    "split index": ("git update-index --split-index; " + DIRTY, "git commit -qam work"),
    "sparse": (RIVAL + "; git sparse-checkout set other", "git rm -q --sparse src/lib.py; git commit -qm gone"),
    "pruned at once": (
        f"{RIVAL}; {STASHES}; {DIRTY}",
        f"git reset -q --hard; git branch -D side; git stash clear; {PRUNE}",
    ),
}
QUICK = ("commit",)


@pytest.mark.parametrize("case", [pytest.param(each, marks=[pytest.mark.slow] * (each not in QUICK)) for each in CASES])
@pytest.mark.slow
def test_rewind_undo_and_redo_with_all_pruned_in_between(repo, case):
    setup, command = CASES[case]
    repo.person(setup)
    before = repo.view()
    repo.turn(command)
    after = repo.view()
    assert after[0] != before[0]
    for operation, expected in ((("rewind", "1"), before), (("undo",), after), (("redo",), before)):
        repo.person(PRUNE)
        plan = repo.do(*operation)
        assert repo.view() == expected, operation
        assert (warned(plan), plan["notes"]) == ("", [])
        assert_sound(repo.dir)


@pytest.mark.slow
def test_a_first_commit(bare_repo):
    repo = bare_repo
    repo.person("git init -q; git add app.py")
    before = repo.view()
    repo.turn("git add -A; git commit -qm first")
    commit = repo.person("git rev-parse HEAD")
    assert repo.do("rewind", "1")["git"] == [{"ref": "refs/heads/main", "before": commit, "after": None}]
    assert repo.view() == before
    repo.person("git gc -q --prune=now")
    repo.do("undo")
    assert (repo.log(), repo.status()) == (["first"], [])


@pytest.mark.slow
def test_a_repository_that_the_agent_made_is_left_empty(bare_repo):
    repo = bare_repo
    repo.turn("git init -q; git add -A; git commit -qm first")
    repo.do("rewind", "1")
    assert repo.status() == ["?? app.py", "?? notes.txt", "?? src/"]
    assert repo.person("git for-each-ref") == ""


def test_only_the_dropped_turns_commits_go_and_no_hook_runs(repo):
    repo.turn("echo a > a.txt; git add -A; git commit -qm one")
    first = repo.person("git rev-parse HEAD")
    repo.turn("git switch -qc topic; echo b > b.txt; git add -A; git commit -qm two")
    second = repo.person("git rev-parse HEAD")
    repo.person(
        "for hook in reference-transaction post-checkout post-index-change; do"
        " printf '#!/bin/sh\\ntouch ../ran\\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done"
    )
    shown = repo.live.ctx("rewind", "2", "--dry-run").stdout
    assert "switch  HEAD  topic → main" in shown
    assert f"drop    commit {second[:8]}  two" in shown
    assert repo.do("rewind", "2")["git"] == [
        {"ref": "HEAD", "before": "refs/heads/topic", "after": "refs/heads/main"},
        {"ref": "refs/heads/topic", "before": second, "after": None},
    ]
    repo.do("rewind", "1")
    assert not (repo.dir.parent / "ran").exists()
    assert repo.person("git reflog -1 --format=%gs main") == "ctxproxy: rewind to before turn 1"
    assert (repo.log(), repo.person("git rev-parse main@{1}")) == (["base"], first)


@pytest.mark.slow
def test_in_a_linked_worktree(repo):
    repo.person("git worktree add -q ../side -b side")
    main, repo.dir = repo.dir, repo.dir.parent / "side"
    repo.agent = repo.live.start(repo.dir)
    before = repo.view()
    repo.turn("echo x > a.txt; git add -A; git commit -qm work; git switch -qc topic")
    repo.do("rewind", "1", cwd=repo.dir)
    assert repo.view() == before
    assert_sound(main)


@pytest.mark.slow
def test_only_files_takes_git_back_and_tells_the_model(repo):
    repo.turn("echo x > a.txt; git add -A; git commit -qm work")
    notes = repo.do("rewind", "1", "--only", "files")["notes"]
    assert "[The user put these parts of the git repository back to an earlier state: main.]" in notes
    assert (repo.log(), repo.status()) == (["base"], [])


@pytest.mark.parametrize("words", [("--only", "conversation"), ("--only", "files", "--", "a.txt")])
@pytest.mark.slow
def test_a_rewind_of_the_conversation_or_of_some_paths_leaves_git(repo, words):
    repo.turn("echo x > a.txt; git add -A; git commit -qm work")
    plan = repo.live.json("rewind", "1", "--yes", *words)
    assert (plan["git"], repo.log()) == ([], ["base", "work"])
    assert ('"work"' in "".join(plan["notes"])) == ("conversation" in words)
