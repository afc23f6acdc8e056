"""demo."""

from contextlib import ExitStack

from ctxproxy.cli import build, output


def demo_command() -> None:
    """Play the whole story in a scratch folder, with no key and no network."""
    from ctxproxy.demo.story import Story

    with ExitStack() as stack:
        Story(lambda tone, text: output.say(text, tone), _run, stack).play()


def _run(words: list[str]) -> None:
    build(words[0])(words, prog_name="ctxproxy", standalone_mode=False)
