"""Which lines are commands, and which are prompts that happen to start with "ctx"."""

import shlex

import pytest

from ctxproxy.chat.recognising import command_words

is_known = {"spike", "retry", "before"}.__contains__


@pytest.mark.parametrize(
    "line",
    [
        *("ctx context is nil", "ctx context never cancels", "ctx show me the file", "ctx show me", "ctx import fails"),
        *("ctx search for the bug in the handler", "ctx diff looks wrong", "ctx log broken", "ctx run tests"),
        *("ctx rm unused parameter", "ctx rewind isn't working", "ctx status?", "ctx diff why?", "ctx mark it"),
        *("ctx log --all is broken, fix it", "ctx help me", "ctx no longer compiles", "ctx log 壊れている", "ctx "),
        *("ctx fork hängt immer", "ctx export should return JSON", "ctx logger", "ctx.log", "ctx log\nand more"),
    ],
)
def test_a_sentence_is_a_prompt(line):
    assert command_words(line, is_known) == []


@pytest.mark.parametrize(
    "line",
    [
        *("ctx context", "ctx diff 2 last+", "ctx diff before last", "ctx compare spike retry", "ctx mark clean"),
        *("ctx search rate limit", 'ctx search "for the bug"', "ctx export bug.ctx", "ctx help rewind", "ctx ui"),
        *("ctx rewind 3 --note 'it is wrong'", "ctx rewind 1 --only files -- a docs", "ctx rewind 3 --keep Makefile"),
        *("ctx rewind lsat", "ctx rewind 3 --yse", "ctx rewind 3 --note it is wrong", "ctx show", "ctx yes"),
    ],
)
def test_a_command_is_one_even_with_a_slip(line):
    assert command_words(line, is_known) == shlex.split(line)[1:]
