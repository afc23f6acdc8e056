"""Random turns, faults and operations, checked against a plain list of what should be there."""

import random

import pytest

from ctxproxy.demo.model import Say, shell, write
from tests.support.talkers import Refused


class Walk:
    """`branch` is what upstream must see, and with only the agent at work, also what the folder must hold."""

    def __init__(self, live, seed):
        self.live, self.model, self.random = live, live.model, random.Random(seed)
        self.agent = live.start()
        self.branch, self.unanswered, self.count = [], set(), 0
        self.undoable, self.redoable, self.tips = [], [], {}
        self.last_text = None

    def turn(self, script=None):
        self.count += 1
        name = f"n{self.count}"
        calls = [write(f"{name}.txt", name), *[shell("echo parallel")] * self.random.randrange(2)]
        self.model.on(f"Write {name}.", *(script or [Say(calls=calls), Say("Done.")]))
        self.branch, self.undoable, self.redoable = [*self.branch, name], [], []
        first = len(self.model.calls)
        self.agent.type(f"Write {name}.")
        if script is None:
            self.agent.work()
            self.tips[self.live.json("frames")[-1]["id"]] = self.branch
        else:
            self.unanswered.add(name)
            self._break_off(script[0])
        assert self.live.seen() == self.branch
        assert self.model.rejections == [], "what goes upstream is valid"
        if self.last_text is not None:
            assert self.model.calls[first].text.startswith(self.last_text), "rules are stable"
        self.last_text = self.model.last.text

    def _break_off(self, say):
        if say.status:
            with pytest.raises(Refused):
                self.agent.ask()
        else:
            self.agent.ask()
            self.agent.interrupt()

    def failed_turn(self):
        self.turn([Say(status=529)])

    def interrupted_turn(self):
        self.turn([Say(calls=[shell("true"), shell("true")])])

    def rewind(self):
        if self.branch:
            kept = self.random.randrange(len(self.branch))
            note = ["--note", f"lesson {self.count}"] if self.random.random() < 0.3 else []
            plan = self.live.json("rewind", self.random.choice([f"{kept + 1}", f"{kept + 1}.1"]), "--yes", *note)
            assert plan["turns_dropped"] == len(self.branch) - kept
            self._moved(self.branch[:kept])

    def jump(self):
        if self.tips:
            tip = self.random.choice(sorted(self.tips, key=self.tips.get))
            self.live.ctx("rewind", f"{tip}+", "--yes")
            self._moved(self.tips[tip])

    def undo(self):
        if self.undoable:
            self.live.ctx("undo", "--yes")
            self.redoable.append(self.branch)
            self.branch, self.last_text = self.undoable.pop(), None

    def redo(self):
        if not self.redoable:
            self.undo()
        if self.redoable:
            self.live.ctx("redo", "--yes")
            self.undoable.append(self.branch)
            self.branch, self.last_text = self.redoable.pop(), None

    def resume(self):
        self.live.start(resuming=self.agent)

    def chat(self):
        if self.count:
            assert "ctx rewind" in self.agent.say("ctx help")

    def _moved(self, branch):
        self.undoable.append(self.branch)
        self.branch, self.redoable, self.last_text = branch, [], None


@pytest.mark.parametrize("seed", range(3))
def test_rules_are_stable_and_what_goes_upstream_is_valid(every_api, seed):
    walk = Walk(every_api, f"{seed}{every_api.talker.__name__}")
    moves = [walk.turn] * 6 + [walk.rewind] * 3 + [walk.undo] * 2
    moves += [walk.failed_turn, walk.interrupted_turn, walk.jump, walk.redo, walk.resume, walk.chat]
    walk.turn()
    for _ in range(22):
        walk.random.choice(moves)()
        assert every_api.written() == sorted(set(walk.branch) - walk.unanswered)
    walk.turn()
    assert every_api.prompts() == [f"Write {name}." for name in walk.branch]
    assert "ctx " not in walk.model.last.text
