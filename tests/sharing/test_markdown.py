import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ctxproxy.sharing.markup import quoted
from ctxproxy.testing.model import Say, shell
from tests.sharing.kit import PASSWORD, TOKEN, record_story


def test_it_tells_the_current_branch_without_secrets(live):
    record_story(live)
    live.ctx("rewind", "3", "--yes")
    done = live.ctx("export", "--format", "markdown", "-")
    assert "Masked 2 secrets" in done.stderr
    assert all(
        each in done.stdout
        for each in ("## Turn 2", "> Write a.", "<summary>write a.txt<", "+++ b/a.txt", "DB_PASSWORD=MASKED")
    )
    assert not any(each in done.stdout for each in (TOKEN, PASSWORD, "Write c."))
    live.ctx("export", live.root / "story.md")
    assert (live.root / "story.md").read_text() == done.stdout


def test_what_was_said_cannot_break_the_page(live):
    answer = "<img src=x> ![](y) `a<b`\n```\nleft open"
    live.model.on("Go.", Say(calls=[shell(r"printf '```\n</details>\033[2J'; seq 500")]), Say(answer))
    agent = live.start()
    agent.say("Go.")
    live.writing_turns(agent, "a")
    text = live.ctx("export", "--format", "markdown", "-").stdout
    page = MarkdownIt().render(text)
    assert "<h2>Turn 2</h2>" in page and "<code>a&lt;b</code>" in page and "461 more lines" in page
    assert page.count("<details>") == page.count("</details>") == 3
    assert "<img" not in page and "\033" not in page


PIECES = [
    "<img src=x>",
    "![](y)",
    "`",
    "``",
    "```",
    "````",
    "~~~",
    "\\",
    "\n",
    "\r",
    "    ",
    "- ",
    "|",
    "[a](",
    ")",
    "a",
    "!",
    "[](y)",
]


@pytest.mark.slow
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
@example("\\`<img src=x>`")
@example("```\n````\n<img src=x>\n```")
@example("[a](`)<img src=x>`")
@example("a|a\n-|-\n`|<img src=x>`")
def test_no_text_gets_a_tag_or_an_image_onto_the_page(text):
    page = MarkdownIt().enable("table").render(f"{quoted(text)}\n\n## Next")
    assert "<img" not in page and page.endswith("<h2>Next</h2>\n")


def test_code_reads_as_it_was_written():
    text = "Use `List<*T*>`:\n\n1. First\n   ```html\n   <div>\n     x\n   ```\n~~~\n<b>\n~~~"
    page = MarkdownIt().render(quoted(text))
    assert re.findall(r"<code[^>]*>(.*?)</code>", page, re.S) == [
        "List&lt;*T*&gt;",
        "&lt;div&gt;\n  x\n",
        "&lt;b&gt;\n",
    ]
