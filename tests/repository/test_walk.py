"""Random git commands by the agent and the person, with git's own words as the judge after each rewind and undo."""

import os
import random

import pytest

from tests.repository.kit import PRUNE, assert_sound, sh

# Many of these fail in some states, which is part of the walk.
AGENT = [
    "echo {n} > file{k}.txt",
    "echo {n} >> notes.txt; git add notes.txt",
    "echo {n} > file{k}.txt; git add -A; git commit -qm 'Agent {n}'",
    "echo {n} > notes.txt; git commit -qam 'Agent {n}'",
    "git commit -q --amend -m 'Amended {n}'",
    "git switch -qc topic{k}",
    "git switch -q topic{k}",
    "git switch -q main",
    "git checkout -q --detach",
    "git branch -D topic{k}",
    "git tag -fam {n} v{k}",
    "git tag -d v{k}",
    "echo {n} > file{k}.txt; git stash -qu -m 'stash {n}'",
    "git stash pop -q",
    "git stash drop -q",
    "git reset -q --hard HEAD~",
    "git reset -q --soft HEAD~",
    "git rm -q --cached file{k}.txt",
    "git merge -q --no-edit topic{k}",
    "git rebase -q topic{k}",
    "git cherry-pick topic{k}",
    "git add -A; git rebase --continue || git commit -q --no-edit",
    "git merge --abort || git rebase --abort || git cherry-pick --abort",
]
# Each leaves a text, "mine N", that must stay where the person put it.
PERSON = {
    "commit": "echo mine {n} > mine{n}.txt && git add mine{n}.txt && git commit -qm 'mine {n}' mine{n}.txt",
    "staged": "echo mine {n} > mine{n}.txt && git add mine{n}.txt",
    "stash": "echo mine {n} > mine{n}.txt && git stash push -qu -m 'mine {n}' mine{n}.txt",
    "branch": "git branch mine-{n}",
}
PLACES = {
    "commit": "git log --format=%s HEAD --branches --tags",
    "staged": "git grep -h --cached mine",
    "stash": "git stash list --format=%gs",
    "branch": "git branch --format='%(refname:short)' | tr - ' '",
}
SEEDS = int(os.environ.get("WALK_SEEDS", "4"))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_random_walk(repo, seed):
    dice = random.Random(seed)
    repo.person("git switch -qc topic0; echo rival > notes.txt; git commit -qam rival; git switch -q main")
    # For each turn: the view before it, unless the person has acted since, and what the person had made by then.
    turns, made = [], []

    def holds(kind, number):
        return any(line.endswith(f"mine {number}") for line in sh(repo.dir, PLACES[kind], check=False).splitlines())

    def check(expected, *operation):
        if dice.random() < 0.3:
            repo.person(PRUNE)
        plan = repo.do(*operation, "--markers")
        assert_sound(repo.dir)
        print(plan["warnings"])
        if expected:
            assert repo.view()[0] == expected[0]
            assert repo.view() == expected

    for number in range(30):
        roll = dice.random()
        if roll < 0.65 or not turns:
            commands = [
                dice.choice(AGENT).format(n=f"{number}.{at}", k=dice.randrange(3)) for at in range(dice.randint(1, 2))
            ]
            print("agent:", *commands, sep="\n  ")
            turns.append([repo.view(), len(made)])
            repo.turn("; ".join(commands))
        elif roll < 0.78:
            kind = dice.choice(list(PERSON))
            print("person:", kind, number)
            sh(repo.dir, PERSON[kind].format(n=number), check=False)
            made += [(kind, number)] * holds(kind, number)
            for turn in turns:
                turn[0] = None
        else:
            at, now = dice.randrange(max(len(turns) - 4, 0), len(turns)), repo.view()
            print("rewind", at + 1, "of", len(turns))
            (then, known), held = turns[at], [each for each in made if holds(*each)]
            check(then, "rewind", str(at + 1))
            assert [each for each in made[known:] if each in held and not holds(*each)] == []
            after = repo.view()
            if dice.random() < 0.6:
                print("undo")
                check(now, "undo")
                if dice.random() < 0.6:
                    continue
                print("redo")
                check(after, "redo")
            del turns[at:]
