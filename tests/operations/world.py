"""What the docs promise of each operation, as sets of names. It knows nothing of how ctxproxy keeps them.

Each turn has a name, which stands for its prompt, its tool's output and its changes to the files.
"""

from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class State:
    branch: tuple = ()
    files: frozenset = frozenset()
    """The turns whose changes are on the disk."""
    put_back: frozenset = frozenset()
    """Those that only `rewind --only files` has taken off it."""
    reverted: frozenset = frozenset()
    """Those that `revert` has taken off it."""


def forgetting(name):
    """What stands for a forgotten turn among the stubs."""
    return f"all of {name}"


@dataclass
class Entry:
    id: str
    kind: str
    before: State
    after: State
    undone_before: frozenset
    stubs: frozenset = frozenset()
    subject: "Entry | None" = None
    took_along: frozenset = frozenset()
    """Of an undo or a redo: every original that it took back."""
    brought_back: frozenset = frozenset()

    @property
    def is_edit(self):
        return self.kind in ("evict", "revert") and self.before == self.after

    @property
    def moves(self):
        return self.before.branch != self.after.branch


@dataclass
class Fork:
    start: State
    earlier: frozenset
    """The turns that the original had made when it was forked."""
    inherited_stubs: frozenset
    reverted: frozenset
    """In the original, when it was forked."""
    turns: tuple = ()
    stubs: frozenset = frozenset()


@dataclass
class World:
    state: State = field(default_factory=State)
    log: list = field(default_factory=list)
    undone: dict = field(default_factory=dict)
    """By id, the entry that took it back."""
    before_turn: dict = field(default_factory=dict)
    after_turn: dict = field(default_factory=dict)
    own_turns: frozenset = frozenset()

    @property
    def originals(self):
        return [each for each in self.log if not each.subject]

    @property
    def stubs(self):
        return frozenset(name for each in self.originals if each.id not in self.undone for name in each.stubs)

    def turn(self, name):
        self.before_turn[name] = now = self.state
        self.after_turn[name] = self.state = replace(now, branch=(*now.branch, name), files=now.files | {name})
        self.own_turns |= {name}

    def rewound(self, name, only):
        now, then = self.state, self.before_turn[name]
        branch = now.branch[: now.branch.index(name)]
        if only == "conversation":
            return replace(now, branch=branch)
        # A revert, and its undo, hold for the turns before the point.
        reverted, toggled = now.reverted, (now.reverted ^ then.reverted) & set(branch)
        files = (then.files | toggled) - (toggled & reverted)
        if only == "files":
            return State(now.branch, files, (now.put_back | now.files) - files, reverted)
        possible = files | then.put_back
        return State(branch, now.files & possible, now.put_back & possible, reverted)

    def reverting(self, name):
        now = self.state
        return replace(now, files=now.files - {name}, reverted=now.reverted | (now.files & {name}))

    def picked(self, fork):
        now = self.state
        since = now.files & (self.own_turns - fork.earlier)
        start = fork.start
        reverted = (start.reverted - (fork.reverted - now.reverted)) | (now.reverted - fork.reverted)
        files = (start.files | (start.reverted - reverted) | since) - (reverted - start.reverted)
        after = State(start.branch + fork.turns, files | set(fork.turns), start.put_back, reverted)
        for at, name in enumerate(fork.turns):
            files = after.files - set(fork.turns[at:]) - (since & set(now.branch))
            self.before_turn.setdefault(name, replace(after, branch=start.branch + fork.turns[:at], files=files))
        return after

    def record(self, op, kind, after, stubs=frozenset(), subject=None):
        entry = Entry(op, kind, self.state, after, frozenset(self.undone), stubs, subject)
        self.log.append(entry)
        self.state = after
        return entry

    def take_back(self, op, kind, entry, subject):
        """`entry` is the original itself for an undo, and what took it back for a redo."""
        now, undone = self.state, set(self.undone) ^ {subject.id}
        if entry.moves:
            after, later = entry.before, {each.id for each in self.log[self.log.index(entry) :]}
            undone = {
                each.id
                for each in self.originals
                if each.id in (self.undone if each.is_edit else entry.undone_before | later)
            }
        else:
            if kind == "undo":
                entry = [each for each in self.log if each is entry or (each.subject, each.kind) == (entry, "redo")][-1]
            else:
                undone = (undone - entry.took_along) | entry.brought_back
            dropped = set(entry.before.branch) - set(now.branch)
            back = entry.before.files - entry.after.files - dropped
            gone = (entry.after.files - entry.before.files) & now.files
            old, new = entry.before.reverted, entry.after.reverted
            put_back = now.put_back if subject.kind == "revert" else (now.put_back | gone) - back
            after = State(now.branch, (now.files | back) - gone, put_back, (now.reverted - (new - old)) | (old - new))
        new = self.record(op, kind, after, subject=subject)
        new.took_along, new.brought_back = frozenset(undone - set(self.undone)), frozenset(set(self.undone) - undone)
        self.undone = {each: self.undone.get(each, new) for each in undone}
