"""An agent and a person at work in one repository, and what git itself says of it."""

import re
import subprocess
from contextlib import contextmanager

from ctxproxy.testing.model import Say, shell
from tests.support.project import tree_of

_SETTINGS = """
[user]
name = Test
email = test@example.invalid
[init]
defaultBranch = main
[gc]
auto = 0
[maintenance]
auto = false
[core]
editor = true
"""
_VIEW = """
git --no-optional-locks status; git --no-optional-locks status --porcelain=v2 --branch; git ls-files --stage -v
git for-each-ref refs/heads refs/tags refs/bisect --format='%(refname) %(objectname) %(upstream)'
git stash list --format='%H %gs'
"""
PRUNE = "git reflog expire --expire=now HEAD $(git branch --format='%(refname)' | grep ^refs); git gc -q --prune=now"


def settle_home(home, monkeypatch):
    (home / ".gitconfig").write_text(_SETTINGS)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


def sh(folder, script, check=True):
    done = subprocess.run(
        ["sh", "-ec" if check else "-c", script], cwd=folder, capture_output=True, text=True, errors="replace"
    )
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def commit(name):
    return f"echo {name} > {name}.txt; git add {name}.txt; git commit -qm 'Add {name}'"


@contextmanager
def other_terminal(folder):
    """A shell that is no descendant of this process, which is also the agent's."""
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen("exec 3<&0; sh -e <&3 &", shell=True, cwd=folder, **streams) as starter:
        starter.wait()

        def run(script):
            starter.stdin.write(f"{script}; echo done\n")
            assert starter.stdout.readline() == "done\n"

        yield run


def git_view(folder):
    # git words a detached HEAD by the reflog, which a rewind only adds to.
    return re.sub(r"HEAD detached .*|Not currently on any branch.", "HEAD detached", sh(folder, _VIEW, check=False))


def assert_sound(folder):
    done = subprocess.run(["git", "fsck", "--no-dangling"], cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    assert not [*(folder / ".git").rglob("*.lock"), *(folder / ".git").glob("ctxproxy*")]


class Repo:
    def __init__(self, live):
        self.live, self.dir, self.agent = live, live.dir, None

    def person(self, script):
        return sh(self.dir, script)

    def script(self, command):
        prompt = f"Run number {len(self.live.model.calls)}."
        self.live.model.on(prompt, Say(calls=[shell(command)]), Say("Ran."))
        self.agent = self.agent or self.live.start()
        return prompt

    def turn(self, command):
        prompt = self.script(command)
        self.agent.say(prompt)

    def view(self):
        return git_view(self.dir), tree_of(self.dir)

    def log(self, ref="HEAD"):
        return self.person(f"git log --reverse --format=%s {ref} --").split("\n")

    def status(self):
        return sh(self.dir, "echo .; git status --short").split("\n")[1:]

    def do(self, *words, **options):
        return self.live.json(*words, "--yes", **options)


def warned(plan):
    return " ".join(each["message"] for each in plan["warnings"] if each["kind"] == "head-moved")
