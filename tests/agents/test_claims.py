"""What a call may have written, to judge by its arguments."""

import json

import pytest

from ctxproxy.agents.claims import claims_of, is_refusal
from ctxproxy.authorship.edited_text import written_by
from ctxproxy.dialects import Block

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@ def f():\n one\n-two\n+2\n three\n*** End Patch"
TEXT = b"one\ntwo\nthree\nfour\nfive\nsix\n"


def claims(name, arguments):
    return claims_of([Block("assistant", "call", {}, name=name, arguments=arguments)])


def reach(command):
    """The widest scope, and all that is named."""
    reaches = claims("Bash", {"command": command}).reaches
    scope = max((each.scope for each in reaches), key=["named", "products", "anything"].index)
    return scope, [name for each in reaches for name in (*each.paths, *each.folders, *each.endings)]


@pytest.mark.parametrize(
    "command",
    [
        "ls -la && cat a.py | head -5 2>/dev/null",
        "git -C sub --no-pager log --oneline; git status; git stash list",
        "grep -rn '>' src 2>&1 | sort | uniq -c",
        "find . -name '*.py' | xargs wc -l",
        'for f in a b; do echo "$f: $(wc -l < $f)"; done',
        "sed -n 1,20p a.py  # then; rm a.py",
        "bash -lc 'cd src && rg foo'",
        "sleep 30; curl -s http://localhost:3000/health",
        "node --version",
        "cat <<'END'\nrm -r src\nEND",
    ],
)
def test_a_command_that_only_reads(command):
    assert reach(command) == ("named", [])


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("echo a > 'my file.txt'; echo b >> c", ["my file.txt", "c"]),
        ("# tidy up\nrm -rf build *.tmp", ["build", "*.tmp"]),
        ("mkdir -p a/b && mv x a/b/y", ["a/b", "x", "a/b/y"]),
        ("sed -i.bak -e s/a/b/ -e s/c/d/ f", ["f", "f.bak"]),
        ("cat > a.txt <<END\nhello > b\nEND\nchmod +x a.txt", ["a.txt", "a.txt"]),
        ("sleep 5 && cp -r a b", ["b"]),
    ],
)
def test_a_command_that_names_all_that_it_writes(command, named):
    assert reach(command) == ("named", named)


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("pytest -q tests/test_format.py -k update", []),
        ("CI=1 timeout 60 uv run python -m pytest --junitxml=r.xml | tail", ["r.xml"]),
        (".venv/bin/python test_app.py", []),
        ("npm test && npm run lint && npx tsc --noEmit", []),
        ("make -j 8; make test; cargo build --release; go test ./...", []),
        ("./scripts/test --all", []),
        ("gcc -o app main.c", ["app"]),
        ("ruff check . && black --check .", []),
        ("ruff check --fix", [".py", ".pyi", ".ipynb"]),
        ("gofmt -w .", [".go"]),
        ("git commit -m \"$(cat <<'END'\nrm all (really)\nEND\n)\"", []),
    ],
)
def test_tests_builds_and_linters(command, named):
    assert reach(command) == ("products", named)


@pytest.mark.parametrize(
    "command",
    [
        "python generate.py",
        "python -c 'print(1)'",
        "./build.sh",
        "npx jest -u",
        "pytest --snapshot-update",
        "npm run lint:fix",
        "npm run build:codegen",
        "npx prettier --write .",
        "make generate",
        "cargo run",
        "cargo fmt",
        "git checkout main",
        "git clean -fdx",
        "rm $FILE",
        "rm -r ./*",
        "cp ../template/* .",
        "find . -name '*.o' -delete",
        "ls | xargs rm",
        "echo $(./mystery)",
        "curl -O https://example.com/a.zip",
        "echo 'unclosed",
    ],
)
def test_any_other_command(command):
    assert reach(command)[0] == "anything"


@pytest.mark.parametrize(
    "name", ["Read", "Grep", "WebFetch", "TodoWrite", "Agent", "list_directory", "write_todos", "mcp__db__list_tables"]
)
def test_tools_that_write_nothing(name):
    assert claims(name, {"pattern": "x"}).only_looks


@pytest.mark.parametrize("name", ["mcp__figma__download_assets", "python", "search_and_replace", "get_and_save"])
def test_tools_that_may_write(name):
    assert claims(name, {"what": "x"}).unknown == ["x"]


def test_a_script_whose_command_cannot_be_read_may_write_anything():
    assert claims("exec", "await tools.exec_command({cmd: parts.join(' ')})").runs_commands
    assert claims("exec", 'await tools.exec_command({cmd: "ls"})').only_looks


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("Edit", {"file_path": "a.py", "old_string": "two", "new_string": "2"}),
        ("edit", {"filePath": "a.py", "oldString": "two", "newString": "2"}),
        ("edit", {"path": "a.py", "edits": [{"oldText": "tw", "newText": "2"}, {"oldText": "2o", "newText": "2"}]}),
        ("str_replace_editor", {"command": "str_replace", "path": "a.py", "old_str": "two", "new_str": "2"}),
        ("apply_patch", PATCH),
        ("exec", f"await tools.apply_patch({json.dumps(PATCH)})"),
    ],
)
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_an_edit_is_told_from_the_persons_in_the_same_file(name, arguments, newline):
    edits, before = claims(name, arguments).edits, TEXT.replace(b"\n", newline)
    agents, persons = before.replace(b"two", b"2"), before.replace(b"six", b"mine")
    assert [edit.path for edit in edits] == ["a.py"]
    assert written_by(edits, before, agents) == agents
    assert written_by(edits, before, persons) is None
    assert written_by(edits, before, persons.replace(b"two", b"2")) == agents


def test_a_formatter_does_not_hide_whose_write_it_was():
    edits = claims("Write", {"file_path": "a.js", "content": "let a = {b:'c'}"}).edits
    assert written_by(edits, None, b'let a = { b: "c" };\n') == b'let a = { b: "c" };\n'
    assert written_by(edits, None, b"let mine\n") is None


@pytest.mark.parametrize(
    ("text", "refused"),
    [
        ("The user doesn't want to proceed with this tool use.", True),
        ("exec command rejected by user", True),
        ("[Operation Cancelled] Reason: User denied execution", True),
        ("Denied.", True),
        ("rm: cannot remove 'x': Permission denied", False),
        ("3 passed", False),
    ],
)
def test_refusals(text, refused):
    assert is_refusal(Block("user", "result", {}, text=text)) == refused
