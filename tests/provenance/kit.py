"""Turns that change files, and reading a blame at a glance."""

from ctxproxy.testing.model import Say, shell


def turn(live, agent, prompt, *calls):
    """One step for each call. A string is a shell command."""
    steps = [Say(calls=[shell(each) if isinstance(each, str) else each]) for each in calls]
    live.model.on(prompt, *steps, Say("Done."))
    agent.say(prompt)


def blamed(live, path, **options):
    """For each line's text, the prompt that wrote it, or "you", or None."""
    return {line["text"]: line["prompt"] or line["author"] for line in live.json("blame", path, **options)}
