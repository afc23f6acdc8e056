"""Random sequences of every operation, with undo and redo of any earlier one, checked against `world.py`."""

import random
import re
from pathlib import Path

import pytest

from ctxproxy.testing.model import Say, shell
from tests.operations.world import Fork, World, forgetting

TURNS = 60
SHARED = "".join(f"line {number}\n" for number in range(4 * TURNS))
"""Each turn makes a file of its own, and changes a line of its own in this one."""


class Walk:
    def __init__(self, live, seed):
        self.live, self.random, self.world = live, random.Random(seed), World()
        live.write("shared.md", SHARED)
        self.agent = live.start()
        self.count, self.forks, self.marks, self.by_hand = 0, {}, {}, ""

    def run(self, command, *words, **options):
        print("ctxproxy", command, *words)  # Shown if the test fails.
        return self.live.json(command, *words, **options)

    def turn(self):
        self.world.turn(self._turn(self.agent, self.world.state.branch, self.world.stubs))

    def _turn(self, agent, branch, stubs):
        self.count += 1
        name, line = f"n{self.count}", f"line {4 * self.count}"
        print("turn", name)
        command = f"echo x > {name}.txt; sed -i 's/^{line}$/{name}/' shared.md; seq -f '{name}:%g' 150"
        self.live.model.on(f"Write {name}.", Say(calls=[shell(command)]), Say("Done."))
        agent.say(f"Write {name}.")
        branch = [each for each in branch if forgetting(each) not in stubs]
        assert self.live.seen() == [*branch, name]
        assert {each for each in branch if f"{each}:150" not in self.live.model.last.text} == stubs & set(branch)
        return name

    def person(self):
        self.by_hand += f"line {self.count}\n"
        self.live.write("mine.md", self.by_hand)

    def rewind(self, only=None):
        if branch := self.world.state.branch:
            number = self.random.randrange(len(branch))
            plan = self.run("rewind", number + 1, "--yes", *(["--only", only] if only else []))
            self._record(plan, self.world.rewound(branch[number], only))

    def rewind_files(self):
        self.rewind("files")

    def rewind_conversation(self):
        self.rewind("conversation")

    def mark(self):
        name = f"mark{len(self.marks)}"
        self.run("mark", name)
        self.marks[name] = self.world.state

    def jump(self):
        if self.marks:
            name = self.random.choice(list(self.marks))
            self._record(self.run("rewind", name, "--yes"), self.marks[name])

    def evict(self):
        branch = self.world.state.branch
        if whole := [name for name in branch if not {name, forgetting(name)} & self.world.stubs]:
            name = self.random.choice(whole)
            plan = self.run("evict", f"{branch.index(name) + 1}.1", "--yes")
            self.world.record(plan["op"], "evict", self.world.state, frozenset({name}))

    def revert(self, forget=False):
        world = self.world
        if names := [name for name in world.state.branch if name in world.state.files]:
            name = self.random.choice(names)
            plan = self.run("revert", world.state.branch.index(name) + 1, "--yes", *["--forget"] * forget)
            stubs = frozenset([forgetting(name)] * forget) - world.stubs
            world.record(plan["op"], "revert", world.reverting(name), stubs)

    def forget(self):
        self.revert(forget=True)

    def fork(self):
        world, own = self.world, [name for name in self.world.state.branch if name in self.world.own_turns]
        name = self.random.choice([None, self.random.choice(own or [None])])
        (made,) = self.run("fork", *([world.state.branch.index(name) + 1] if name else []))
        start = world.before_turn[name] if name else world.state
        fork = Fork(start, world.own_turns, world.stubs, world.state.reverted)
        folder = Path(made["dir"])
        agent = self.live.start(folder)
        for _ in range(self.random.randint(1, 2)):
            fork.turns += (self._turn(agent, fork.start.branch + fork.turns, fork.inherited_stubs),)
        assert self._on_disk(folder) == fork.start.files | set(fork.turns)
        branch = fork.start.branch + fork.turns
        name = self.random.choice(branch)
        if self.random.random() < 0.5 and not {name, forgetting(name)} & fork.inherited_stubs:
            self.run("evict", f"{branch.index(name) + 1}.1", "--yes", cwd=folder)
            fork.stubs = frozenset({name})
        self.live.start(resuming=self.agent)
        self.forks[made["session"]] = fork

    def pick(self):
        if not self.forks:
            self.fork()
        session = self.random.choice(list(self.forks))
        fork = self.forks.pop(session)
        plan = self.run("pick", session, "--yes")
        self.world.record(plan["op"], "pick", self.world.picked(fork), fork.stubs - self.world.stubs)
        if self.random.random() < 0.3:
            self.run("rm", session, "--yes", "--force")

    def replay(self):
        if branch := self.world.state.branch:
            self.run("replay", self.random.randint(1, len(branch)), env={"ANTHROPIC_API_KEY": "made-up-key"})

    def undo(self):
        if entries := [each for each in self.world.originals if each.id not in self.world.undone]:
            entry = self.random.choice([entries[-1], self.random.choice(entries)])
            self.world.take_back(self.run("undo", entry.id, "--yes")["op"], "undo", entry, entry)

    def redo(self):
        if entries := [each for each in self.world.originals if each.id in self.world.undone]:
            entry = self.random.choice(entries)
            self.world.take_back(self.run("redo", entry.id, "--yes")["op"], "redo", self.world.undone[entry.id], entry)

    def _record(self, plan, after):
        now = self.world.state
        if plan["op"]:
            self.world.record(plan["op"], plan["kind"], after)
        else:
            assert (after.branch, after.files) == (now.branch, now.files)

    def _on_disk(self, folder):
        names = set(self.live.written(folder))
        assert set(re.findall(r"(?m)^n\d+$", (folder / "shared.md").read_text())) == names
        return names

    def check(self):
        world = self.world
        assert self._on_disk(self.live.dir) == world.state.files
        assert not self.by_hand or self.live.read("mine.md") == self.by_hand
        assert self.live.prompts() == [f"Write {name}." for name in world.state.branch]
        listed = [(op["id"], op["undone"]) for op in self.live.json("ops") if op["kind"] not in ("undo", "redo")]
        assert listed[::-1] == [(each.id, each.id in world.undone) for each in world.originals]


@pytest.mark.parametrize(
    ("seed", "length", "reverts"),
    [
        (0, 10, False),
        (1, 10, True),
        *(pytest.param(seed, 25, False, marks=pytest.mark.slow) for seed in (*range(2, 11), 33, 39, 63)),
        *(pytest.param(seed, 25, True, marks=pytest.mark.slow) for seed in (2, 4, 5, 6, 8, 9)),
    ],
)
def test_disk_conversation_and_log_are_as_the_model_says(live, seed, length, reverts):
    walk = Walk(live, seed)
    moves = [walk.turn] * 4 + [walk.rewind, walk.undo, walk.redo, walk.rewind_files, walk.pick] * 2
    moves += [walk.undo, walk.rewind_conversation, walk.mark, walk.jump, walk.evict, walk.evict, walk.fork]
    moves += [walk.person, walk.replay] + [walk.revert, walk.revert, walk.forget] * reverts
    for move in [walk.turn, walk.turn, *walk.random.choices(moves, k=length), walk.turn]:
        move()
        walk.check()
