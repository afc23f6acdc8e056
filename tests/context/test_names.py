"""Which file a command reads, which server a tool is from, and how an alert names a command."""

import pytest

from ctxproxy.context.servers import servers_of
from ctxproxy.context.sizes import Output
from ctxproxy.context.subjects import file_read_by
from ctxproxy.dialects import Block
from ctxproxy.reports.bloat_text import short_target


@pytest.mark.parametrize(
    ("command", "file"),
    [
        ("cat /app/a.log", "a.log"),
        ("nl -ba a.log | sed -n '1,200p'", "a.log"),
        ("tail -n +200 a.log 2>/dev/null | head --lines 50", "a.log"),
        ("wc -l a.log\n/usr/bin/sed -n 1,9p a.log; echo ---; tail ./a.log", "a.log"),
        ("awk 'NR>=1 && NR<=200' 'my file'", "my file"),
        ("cat a.log b.log", None),
        ("sed -i s/a/b/ a.log", None),
        ("head a.log > b.log", None),
        ("make | tail -n 50", None),
        ("cat 'unclosed", None),
    ],
)
def test_the_file_that_a_command_prints(command, file):
    assert file_read_by(Block("assistant", "call", {}, name="bash", arguments={"command": command}), "/app") == file


@pytest.mark.parametrize(
    ("agent", "name", "server"),
    [
        ("claude", "mcp__my_docs__find", "my_docs"),
        ("gemini", "mcp_docs_find_page", "docs"),
        ("gemini", "read_file", None),
        ("opencode", "docs_find", "docs"),
        ("opencode", "apply_patch", None),
        ("codex", "grouped", "docs"),
    ],
)
def test_the_server_of_a_tool(agent, name, server):
    body = {"tools": [{"type": "namespace", "name": "mcp__docs", "tools": [{"name": "grouped"}]}]}
    assert servers_of({name: {}}, body, agent).get(name) == server


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("npm test -- --verbose", "npm test -- --verbose"),
        ("python - <<EOF\nprivate\nEOF", "python - …"),
        ("echo 'private words' | tee a", "echo '…' | tee a"),
        ('curl -H "Authorization: private" https://u:private@a.test/b?c=private', "curl -H '…' https://a.test/b?…"),
        ("API_KEY=private make --token private", "API_KEY=… make --token …"),
    ],
)
def test_an_alert_leaves_content_and_credentials_out_of_a_command(command, shown):
    assert short_target(Output("a1", "k", "result", "bash", command, "", "", 1, 1)) == shown
