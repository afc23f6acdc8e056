"""What is read from a tool call's arguments."""

import pytest

from ctxproxy.agents import ToolCall, effects, profile_of_command
from ctxproxy.dialects import Block


def call(name, arguments):
    return Block("assistant", "call", {}, name=name, arguments=arguments)


@pytest.mark.parametrize(
    ("name", "arguments", "target"),
    [
        ("Read", {"file_path": "/app/a.py", "limit": 5}, "/app/a.py"),
        ("Bash", {"description": "List", "command": "ls -l"}, "ls -l"),
        ("shell", {"command": ["bash", "-lc", "make test"]}, "make test"),
        ("Grep", {"pattern": "TODO", "path": "src"}, "TODO"),
        ("WebFetch", {"prompt": "Read it", "url": "https://example.com"}, "https://example.com"),
        ("str_replace_editor", {"command": "view", "path": "a.py"}, "a.py"),
        ("exec", 'text(await tools.exec_command({cmd:"echo \\"hi\\""}))', 'echo "hi"'),
        ("exec", 'await tools.apply_patch("*** Begin Patch\\n*** Add File: a.txt\\n+x\\n*** End Patch")', "a.txt"),
        ("apply_patch", "*** Begin Patch\n*** Update File: src/b.py\n@@\n*** End Patch", "src/b.py"),
        ("ping", {}, ""),
    ],
)
def test_the_target(name, arguments, target):
    assert ToolCall.of(call(name, arguments)).target == target


@pytest.mark.parametrize(
    ("command", "outside"),
    [
        ("make && git -C app push origin main; ls", ["git -C app push origin main"]),
        ("npm publish --access public", ["npm publish --access public"]),
        ("python manage.py migrate", ["manage.py migrate"]),
        ("curl -s -X POST https://example.com/hook", ["curl -s -X POST https://example.com/hook"]),
        ("curl -s https://example.com | head", []),
        ("git status && git log", []),
        ("cat migrations/0001.py", []),
    ],
)
def test_commands_that_reach_outside(command, outside):
    assert effects.outside_commands(call("Bash", {"command": command})) == outside


@pytest.mark.parametrize(
    ("command", "written"),
    [
        ("echo a >> $HOME/.bashrc", ["~/.bashrc"]),
        ("cp -r src /tmp/copy && rm -f a b", ["/tmp/copy", "a", "b"]),
        ("cat > a.txt <<'END'\nrm /etc/passwd\nEND", ["a.txt"]),
        ("sed -i s/a/b/ .env", [".env"]),
        ("grep x /etc/hosts", []),
        ("echo 'unclosed", []),
    ],
)
def test_paths_that_a_command_writes(command, written):
    assert effects.paths_written(call("Bash", {"command": command})) == written


@pytest.mark.parametrize(
    ("argv", "launched"),
    [
        ("codex", "codex --no-daemon"),
        ("/opt/codex resume --last", "/opt/codex --no-daemon resume --last"),
        ("codex exec hello", "codex exec hello"),
        ("codex --no-daemon", "codex --no-daemon"),
        ("claude -p hello", "claude -p hello"),
    ],
)
def test_only_codexs_terminal_is_kept_from_its_daemon(argv, launched):
    words = argv.split()
    assert profile_of_command(words[0]).launch(words) == launched.split()
