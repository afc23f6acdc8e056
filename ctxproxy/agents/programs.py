"""What well-known programs do to the files. One that is not listed here may write anything."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from ctxproxy.agents.shell import Stage


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_READERS = _names("""
    : [ [[ ack ag b2sum base64 basename bat cat cd cksum cloc cmp column comm cut date df diff dig dirname du echo egrep
    exit export expr false fgrep file fold for free grep head hexdump hostname id jq kill killall less ls lsof md5sum
    more nl nproc od paste pgrep ping pkill popd printenv printf ps pushd pwd read readlink realpath rev rg seq set
    sha1sum sha256sum shasum sleep ss stat strings tac tail test tokei tr true type uname uniq unset wait wc which
    whoami
""")
# Each of these only reads, unless its arguments match.
_READERS_UNLESS = {
    "awk": r">|system|\||(^| )-[if]",
    "curl": r"(^| )(-\w*[oOcDd]|--output|--remote-name|--data|--json|-X|--request|-F)",
    "fd": r"(^| )(-[xX]|--exec)",
    "find": r"(^| )-(delete|exec|ok|fprint|fls)",
    "gh": r"\b(checkout|clone|download|merge|sync|develop)\b",
    "sed": r"(^| )(-\w*[if]|--in-place)|[/;0-9]w ",
    "sort": r"(^| )(-\w*o|--output)",
    "tree": r"(^| )-o",
    "yq": r"(^| )(-i|--inplace)",
}
GIT_READERS = _names("""
    add blame branch cat-file check-ignore config describe diff fetch for-each-ref grep log ls-files ls-remote ls-tree
    merge-base push reflog remote rev-list rev-parse shortlog show show-ref status tag
""")
_CHANGE_EVERY_OPERAND = _names("rm rmdir mv touch tee truncate unlink")
_CHANGE_LAST_OPERAND = _names("cp ln install rsync")

_PYTHON, _SCRIPT = (".py", ".pyi", ".ipynb"), (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".vue", ".svelte")
_SOURCE_OF = {
    **dict.fromkeys(("ruff", "black", "isort", "autopep8", "yapf"), _PYTHON),
    **dict.fromkeys(("gofmt", "goimports", "golangci-lint"), (".go",)),
    "eslint": _SCRIPT,
    "rustfmt": (".rs",),
    "rubocop": (".rb",),
}
_CHECKERS = _names("""
    ava bandit bats biome c++ cc clang clang++ ctest cypress eslint flake8 g++ gcc gofmt goimports golangci-lint javac
    jest mocha mypy ninja nox phpstan phpunit playwright prettier py.test py_compile pylint pyright pytest rspec rubocop
    ruff rustc shellcheck stylelint tox tsc unittest vitest webpack
""")
_FORMATTERS = _names("black isort autopep8 yapf rustfmt")
_TASK_RUNNERS = _names("""
    bazel bun cargo cmake deno dotnet go gradle gradlew just make mix mvn mvnw next npm pip pip3 pnpm poetry rake swift
    task turbo uv vite yarn bundle composer
""")
_CHECKING_TASK = re.compile(
    r"(tests?|t|check|build|lint|type-?check|vet|clippy|all|compile|verify|package|bench|coverage|e2e|nextest|ci"
    r"|install|i|pip|sync|add|dev|start|serve|watch)([:_-].*)?"
)
_CHECKING_SCRIPT = re.compile(r"((run[_-]?)?(tests?|lint|checks?)|test_\w+|\w+[_.-]tests?)(\.\w+)?")
_INTERPRETER = re.compile(r"python[0-9.]*|sh|bash|node|ruby")
_ASKED_TO_WRITE = re.compile(
    r"-u|-update|--(write|apply|fix|unsafe-fixes|auto-?correct|inline-snapshot|force-regen|bless|accept|add-noqa)\b.*"
    r"|--.*(update|regen|record).*|[^-/]*\b(fix|format|fmt|update|generate|codegen)\b[^/.]*"
)
_SHORT_WRITING_FLAGS = {"prettier": "-w", "gofmt": "-w", "goimports": "-w", "rubocop": "-a -A", "eslint": "--init"}
_OUTPUT_OPTION = re.compile(r"-o|--?(out|output|out-?dir|outDir|out-?file|junit-?xml|coverprofile|html|log-file)")
_MANIFESTS = ["package.json", "pyproject.toml", "Cargo.toml", "go.mod", "Gemfile", "composer.json"]


@dataclass(frozen=True)
class Reach:
    """What a command may write."""

    scope: Literal["named", "products", "anything"] = "named"
    """Beyond `paths`: nothing, what a build or a test run leaves behind, or any file."""
    paths: list[str] = field(default_factory=list)
    """Each with all below it, as the command spells it."""
    folders: list[str] = field(default_factory=list)
    """Made, which says nothing of what they hold."""
    endings: tuple[str, ...] = ()
    """Source files that it was asked to rewrite."""
    may_reformat: bool = False


_ANYTHING = Reach("anything")


def reach_of(stage: Stage) -> Reach:
    """Its redirections apart."""
    program, arguments = stage.program, " ".join(stage.words[1:])
    if program and re.match(r"[^/].*/", stage.words[0]):
        # The project's own `./install` is not the system's.
        return _of_check(stage) or _ANYTHING
    if (
        not program
        or program in _READERS
        or arguments in ("--version", "--help")
        or stage.words[:2] == ["command", "-v"]
    ):
        return Reach()
    if program in _READERS_UNLESS and not re.search(_READERS_UNLESS[program], arguments):
        return Reach()
    if program == "xargs":
        inner = next((stage.words[at:] for at, word in enumerate(stage.words) if at and word[:1].isalpha()), [])
        return Reach() if Stage(inner).program in _READERS else _ANYTHING
    if program == "git":
        return _of_git(stage)
    return _of_file_command(stage) or _of_check(stage) or _ANYTHING


def git_words(stage: Stage) -> list[str]:
    """From the subcommand on."""
    words = stage.words[1:]
    while words and words[0].startswith("-"):
        words = words[2 if words[0] in ("-C", "-c") else 1 :]
    return words


def _of_git(stage: Stage) -> Reach:
    words = git_words(stage)
    if words[:1] in (["add"], ["branch"], ["tag"]):
        return Reach(folders=[".git"])
    if words[:1] == ["commit"]:
        # Its hooks may run a formatter, or the tests.
        return Reach("products", may_reformat=True)
    is_reader = not words or words[0] in GIT_READERS or words[1:2] == ["list"]
    return Reach() if is_reader else _ANYTHING


def _of_file_command(stage: Stage) -> Reach | None:
    program, operands = stage.program, stage.operands
    if program == "mkdir":
        return Reach(folders=operands)
    if program in _CHANGE_EVERY_OPERAND:
        return Reach(paths=operands)
    if program in ("chmod", "chown"):
        return Reach(paths=operands[len(operands) > 1 :])
    if program == "sed" and any(re.match(r"-\w*i|--in-place", word) for word in stage.words):
        backups = [word[2:] for word in stage.words if re.fullmatch(r"-i\W.*", word)]
        files = operands[max(stage.words.count("-e"), 1) :]
        return Reach(paths=[name + ending for name in files for ending in ("", *backups)]) if files else None
    if program in _CHANGE_LAST_OPERAND and len(operands) > 1 and not re.search(r" -\w*t\b|--", " ".join(stage.words)):
        return Reach(paths=operands[-1:])
    return None


def _of_check(stage: Stage) -> Reach | None:
    program, words = stage.program, stage.words[1:]
    tasks = [word for word in stage.operands if word != "run" and "=" not in word and not word.isdigit()]
    if program in _TASK_RUNNERS:
        runs_a_program = program in ("cargo", "go", "deno", "dotnet") and words[:1] == ["run"]
        task = tasks[0] if tasks else "all" if program in ("make", "yarn", "cmake") else ""
        is_check = not runs_a_program and bool(_CHECKING_TASK.fullmatch(task))
    elif _INTERPRETER.fullmatch(program):
        script = tasks[0].rpartition("/")[2] if tasks and words[0] == tasks[0] else ""
        is_check = bool(_CHECKING_SCRIPT.fullmatch(script)) or "--test" in words or tasks[:2] == ["manage.py", "test"]
    else:
        is_check = program in _CHECKERS | _FORMATTERS or bool(_CHECKING_SCRIPT.fullmatch(program))
    if not is_check:
        return None
    if _is_asked_to_write(stage):
        return Reach("products", endings=_SOURCE_OF[program]) if program in _SOURCE_OF else _ANYTHING
    pairs = [*pairwise(words), *(word.partition("=")[::2] for word in words)]
    outputs = [value for option, value in pairs if value and _OUTPUT_OPTION.fullmatch(option)]
    installs = program in _TASK_RUNNERS and not {"install", "i", "add"}.isdisjoint(tasks[:1])
    return Reach("products", outputs + _MANIFESTS * installs)


def _is_asked_to_write(stage: Stage) -> bool:
    program, words = stage.program, stage.words[1:]
    if "--check" in words or "--diff" in words:
        return False
    if program in _FORMATTERS or not set(_SHORT_WRITING_FLAGS.get(program, "").split()).isdisjoint(words):
        return True
    # Only a task's name says what it does. Any later operand is a file, or the name of a test.
    named = (
        stage.operands[:2] if program in _TASK_RUNNERS else stage.operands[:1] if program in ("ruff", "biome") else []
    )
    return any(_ASKED_TO_WRITE.fullmatch(word) for word in words if word.startswith("-") or word in named)
