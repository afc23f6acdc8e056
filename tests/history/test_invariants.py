"""Random turns, faults and operations, checked against a plain list of what should be there."""

import random
import time
from pathlib import Path

import pytest

from ctxproxy.testing.model import Say, shell, write
from tests.support.project import tree_of
from tests.support.talkers import Refused


class Walk:
    """`branch` is what upstream must see, and which of the agent's files the folder must hold.

    A person writes beside the agent, and `by_hand` has each line of theirs, with the folders that may hold it.
    """

    def __init__(self, live, seed):
        self.live, self.model, self.random = live, live.model, random.Random(seed)
        live.write(".gitignore", ".env\n*.db\n")
        live.commit()
        self.by_hand = {}
        for path in (".env", "api/dev.db"):
            self.person(path)
        self.agent = live.start()
        self.branch, self.unanswered, self.count = [], set(), 0
        self.undoable, self.redoable, self.tips = [], [], {}
        self.last_text = None

    def turn(self, script=None):
        self.count += 1
        name = f"n{self.count}"
        ways = [
            write(f"{name}.txt", name),
            shell(f"echo {name} > {name}.txt"),
            shell(f"f={name}.txt; echo {name} > $f"),
        ]
        calls = [self.random.choice(ways), *[shell("echo parallel")] * self.random.randrange(2)]
        self.model.on(f"Write {name}.", *(script or [Say(calls=calls), Say("Done.")]))
        self.branch, self.undoable, self.redoable = [*self.branch, name], [], []
        first = len(self.model.calls)
        self.agent.type(f"Write {name}.")
        if script is None:
            self._work_beside(self.agent, self.live.dir)
            self.tips[self.live.json("frames")[-1]["id"]] = self.branch
        else:
            self.unanswered.add(name)
            self._break_off(script[0])
        assert self.live.seen() == self.branch
        assert self.model.rejections == [], "what goes upstream is valid"
        if self.last_text is not None:
            assert self.model.calls[first].text.startswith(self.last_text), "rules are stable"
        self.last_text = self.model.last.text

    def person(self, path=None, folder=None):
        folder, line = folder or self.live.dir, f"<by hand, number {len(self.by_hand)}>\n"
        names = [".env", "app.py", "api/dev.db", "api/server.py", f"docs/{len(self.by_hand)}.md"]
        file = folder / (path or self.random.choice(names))
        file.parent.mkdir(exist_ok=True)
        with file.open("a") as opened:
            opened.write(line)
        self.by_hand[line] = {folder, self.live.dir}

    def missing(self):
        held = {folder: b"".join(tree_of(folder).values()).decode() for folder in set().union(*self.by_hand.values())}
        return [line for line, folders in self.by_hand.items() if not any(line in held[each] for each in folders)]

    def _work_beside(self, agent, folder):
        """The person writes while the agent waits for permission, and again before it sends its results."""
        agent.ask()
        self._perhaps_write(folder)
        outputs = agent.run_tools()
        self._perhaps_write(folder)
        agent.report(outputs)
        agent.work()

    def _perhaps_write(self, folder):
        if self.random.random() < 0.4:
            # Not in the same instant as a command, which nothing could tell from the command's own write.
            time.sleep(0.15)
            self.person(folder=folder)
            time.sleep(0.15)

    def accident(self):
        command = self.random.choice(["mv api server", "rm .env", "git clean -fdx", "rm -r api", "git stash -aq"])
        self.count += 1
        self.model.on(f"Tidy {self.count}.", Say(calls=[shell(command)]), Say("Tidied."))
        self.agent.say(f"Tidy {self.count}.")
        self.live.ctx("rewind", "last", "--yes")
        self.undoable, self.redoable, self.last_text = [], [], None

    def pick(self):
        self.count += 1
        name = f"n{self.count}"
        (fork,) = self.live.json("fork")
        folder = Path(fork["dir"])
        self.model.on(f"Write {name}.", Say(calls=[write(f"{name}.txt", name)]), Say("Done."))
        agent = self.live.start(folder)
        agent.type(f"Write {name}.")
        self._work_beside(agent, folder)
        self.person(f"docs/{name}.md", folder)
        self.person(f"docs/{name}-here.md")
        self.resume()
        self.live.ctx("pick", fork["session"], "--yes")
        self._moved([*self.branch, name])
        if self.random.random() < 0.5:
            self.live.ctx("rm", fork["session"], "--yes")

    def _break_off(self, say):
        if say.status:
            with pytest.raises(Refused):
                self.agent.ask()
        else:
            self.agent.ask()
            self.person()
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
            if self.live.json("rewind", f"{tip}+", "--yes")["op"]:
                self._moved(self.tips[tip])
            assert self.branch == self.tips[tip]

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


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_rules_are_stable_what_goes_upstream_is_valid_and_nothing_of_the_persons_is_lost(every_api, seed):
    walk = Walk(every_api, f"{seed}{every_api.talker.__name__}")
    moves = [walk.turn] * 6 + [walk.rewind] * 3 + [walk.undo] * 2
    moves += [walk.failed_turn, walk.interrupted_turn, walk.jump, walk.redo, walk.resume, walk.chat]
    moves += [walk.person, walk.accident, walk.pick, walk.pick]
    walk.turn()
    for _ in range(22):
        walk.random.choice(moves)()
        assert walk.missing() == []
        assert every_api.written() == sorted(set(walk.branch) - walk.unanswered)
    walk.turn()
    assert every_api.prompts() == [f"Write {name}." for name in walk.branch]
    assert "ctx " not in walk.model.last.text
