from markdown_it import MarkdownIt

from ctxproxy.demo.model import Say, shell
from tests.actions.sharing.kit import PASSWORD, TOKEN, record_story


def test_it_tells_the_current_branch_without_secrets(live):
    record_story(live)
    live.ctx("rewind", "3", "--yes")
    done = live.ctx("export", "--format", "markdown", "-")
    assert "Masked 2 secrets" in done.stderr
    assert all(each in done.stdout for each in ("## Turn 2", "> Write a.", "+++ b/a.txt", "DB_PASSWORD=MASKED"))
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
