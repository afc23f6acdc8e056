"""News must reach the page without undoing what the person has opened, chosen or focused."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from ctxproxy.testing.model import Say, shell
from tests.web.showcase import Coder

pytestmark = pytest.mark.browser


def test_the_comparison_keeps_its_state_while_a_fork_works(live, session, ui, page):
    forks = live.json("fork", "-n", "3")
    live.writing_turns(live.start(Path(forks[0]["dir"])), "left")
    page.goto(f"{ui.url}#/s/{session}/compare")
    page.get_by_text("How the files of two forks differ").click()
    page.locator("select[name=to]").select_option(label="fork-3")
    left = page.get_by_role("article", name="fork-1").locator("details")
    left.locator("summary").click()

    live.writing_turns(live.start(Path(forks[2]["dir"])), "right")
    expect(page.locator(".between .line.add")).to_contain_text("+right")
    expect(left).not_to_have_attribute("open", "")
    expect(left.locator("summary")).to_be_focused()


def test_a_subagent_stays_open_as_it_works_and_its_calls_lead_back_to_their_step(live, ui, page):
    live.model.on("Delegate.", Say(calls=[shell("true")]), Say("Delegated."))
    live.model.on("Help.", Say(calls=[shell("echo wombat")]), Say("Helped."))
    live.start()
    headers = {"x-claude-code-session-id": "one"}
    main, helper = (live.another(Coder, headers=headers | more) for more in ({}, {"x-claude-code-agent-id": "aide"}))
    main.say("Hello.")
    for talker, prompt in ((main, "Delegate."), (helper, "Help.")):
        talker.type(prompt)
        talker.ask()
    page.goto(ui.url)
    page.get_by_text("Subagents made 1 call").click()
    helper.report(helper.run_tools())
    helper.work()
    expect(page.locator(".subagents .answer")).to_contain_text("Helped.")

    page.get_by_role("link", name="Call 1").click()
    expect(page.locator(".detail .notice")).to_contain_text("Subagent call of step 2.1")
    expect(page.locator(".step[aria-current]")).to_contain_text("2.1")
    page.keyboard.press("k")
    expect(page.locator(".detail h2")).to_have_text("Step 1.1")


def test_times_grow_older_while_nothing_happens(agent, ui, page):
    page.clock.install()
    page.goto(f"{ui.url}#/sessions")
    expect(page.locator("time")).to_have_count(2)
    page.clock.fast_forward("02:00:30")
    expect(page.locator("time")).to_have_text(["2h ago"] * 2)


def test_a_view_that_failed_comes_back_with_the_connection(session, ui, page):
    page.goto(f"{ui.url}#/sessions")
    page.wait_for_selector(".session-row")
    page.context.set_offline(True)
    page.locator(".session-line").click()
    expect(page.get_by_role("alert")).to_contain_text("not answering")
    page.wait_for_selector(".toast.lost")
    page.context.set_offline(False)
    expect(page.locator(".detail h2")).to_have_text("Step 3.2")
    page.errors[:] = [error for error in page.errors if "Failed to load resource" not in error]


def test_a_removed_session_leaves_none_of_its_controls(live, session, ui, page):
    live.stop()
    live.ctx("rewind", "3", "--yes", "--note", "Keep it short.")
    page.goto(ui.url)
    page.get_by_text("Note for the model").click()
    expect(page.locator(".tree")).to_contain_text("Keep it short.")
    live.ctx("rm", session, "--yes")
    expect(page.get_by_role("alert")).to_contain_text("There is no session")
    expect(page.get_by_role("button", name="Undo")).to_have_count(0)
    page.errors[:] = [error for error in page.errors if "404" not in error]
