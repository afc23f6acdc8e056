"""Turns that each write one file, so that a list of names describes both a conversation and a folder."""

import pytest

from ctxproxy.testing.model import Say, write
from tests.support.agents import AGENTS


def with_agents(*names):
    """Runs a test with each of these agents, or with all five, as its `kind`."""
    return pytest.mark.parametrize("kind", names or tuple(AGENTS), indirect=True)


def prompt(name):
    return f"Write {name} now."


class Turns:
    def __init__(self, project):
        self.project, self.model = project, project.model

    def script(self, name, **last_answer):
        self.model.on(
            prompt(name), Say(calls=[write(f"{name}.txt", f"{name}\n")]), Say(f"Wrote {name}.", **last_answer)
        )

    def play(self, agent, *names, **last_answer):
        for name in names:
            self.script(name, **last_answer)
            agent.say(prompt(name))

    def seen(self):
        """In the latest step's request, as typed prompts."""
        return [each.split()[1] for each in self.model.last.prompts]

    def logged(self, *words, **options):
        return [each.split()[1] for each in self.project.prompts(*words, **options)]

    def written(self, folder=None):
        return sorted(path.stem for path in (folder or self.project.dir).glob("*.txt") if path.stem != "notes")

    def leaked(self, name, since):
        """The calls, side calls included, that showed the model anything of a turn."""
        marks = (prompt(name), f"Wrote {name}.")
        return [call for call in self.model.calls[since:] if any(mark in call.text for mark in marks)]
