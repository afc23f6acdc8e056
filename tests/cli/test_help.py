"""`--help`, and the commands that it and the manual offer."""

import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from ctxproxy.cli.parsing import build

ROOT = Path(__file__).parents[2]
COMMANDS = get_command(build()).commands
IN_THE_MANUAL = re.compile(rf"ctxproxy ((?:{'|'.join(COMMANDS)})\b[^`#|)\n]*)")


def examples_of(name):
    lines = [line.partition("# ")[0].strip() for line in COMMANDS[name].epilog.splitlines()[1:]]
    assert any(lines)
    return filter(None, lines)


def parsed(line):
    name, *words = shlex.split(line)
    return COMMANDS[name].make_context(name, words).params


def test_the_front_page_lists_every_command(live):
    page = live.ctx("--help").stdout
    assert re.findall(r"^│ (\w[\w-]*) ", page, re.M) == list(COMMANDS)
    files = (ROOT / "ctxproxy/cli/commands").glob("[a-z]*.py")
    assert {file.stem.strip("_").replace("_", "-") for file in files} == set(COMMANDS)
    assert live.ctx(status=2).stdout == page


@pytest.mark.parametrize("name", COMMANDS)
def test_a_page_fits_a_terminal_and_has_every_option_and_examples(live, name):
    page = live.ctx(name, "--help", env={"COLUMNS": "80"}).stdout
    assert max(map(len, page.splitlines())) <= 80
    assert not re.search(r"None|<\w+>", page)
    options = [flag for each in COMMANDS[name].params for flag in each.opts if flag.startswith("-")]
    assert all(each in page for each in (*options, *examples_of(name)))


def test_every_example_is_a_valid_command():
    for name in COMMANDS:
        for line in examples_of(name):
            assert parsed(line.rpartition("ctxproxy ")[2].partition(" | ")[0].removesuffix(')"')) is not None


def test_the_manual_names_only_options_that_exist():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    lines = [line for page in pages for line in IN_THE_MANUAL.findall(page.read_text())]
    assert len(lines) > 50
    for line in lines:
        name, *words = re.findall(r"[\w-]+", re.split(" -- |'", re.sub('".*?"', " ", line))[0])
        known = {"--help", *(flag for each in COMMANDS[name].params for flag in each.opts)}
        assert {word for word in words if re.fullmatch(r"--?[a-z-]+", word)} <= known | {"--"}, line


@pytest.mark.parametrize(
    ("line", "guard", "command"),
    [
        ("run --guard -- agent", 10_000, "agent"),
        ("run --guard agent", 10_000, "agent"),
        ("run --guard 500 agent", 500, "agent"),
        ("run --guard 20k agent", 20_000, "agent"),
        ("run --guard=1 agent", 10_000, "agent"),
        ("run --guard off agent", 0, "agent"),
        ("run --no-auth --name x --guard --host h agent --guard", 10_000, "agent --guard"),
        ("run agent --guard", None, "agent --guard"),
        ("run --name --guard -- agent --guard 7", None, "agent --guard 7"),
    ],
)
def test_guard_needs_no_number_and_the_agents_own_words_are_left_alone(line, guard, command):
    given = parsed(line)
    assert (given["guard"], list(given["command"])) == (guard, command.split())
