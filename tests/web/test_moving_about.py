"""History, scrolling, focus and zoom."""

import re

import pytest
from playwright.sync_api import expect

from ctxproxy.testing.model import Say, read
from tests.support.project import BIG_LOG
from tests.web.test_page import expect_step

pytestmark = pytest.mark.browser


def test_back_returns_to_where_the_stepping_began(agent, ui, page):
    page.goto(ui.url)
    expect_step(page, "3.2")
    page.keyboard.type("kkk")
    expect_step(page, "2.2")
    page.go_back()
    expect_step(page, "3.2")
    page.go_forward()
    expect_step(page, "2.2")


def test_a_link_copied_while_following_stays_on_its_step(live, agent, ui, page):
    page.goto(ui.url)
    expect_step(page, "3.2")
    copied = page.url
    page.reload()
    agent.say("More.")
    expect_step(page, "4.1")
    assert page.url.endswith(live.json("frames")[-1]["id"])

    page.locator(".step[aria-current]").click()
    expect(page.get_by_role("button", name="Follow the newest step")).to_have_attribute("aria-pressed", "false")
    page.goto("about:blank")
    page.goto(copied)
    expect_step(page, "3.2")


def test_news_leaves_the_list_of_turns_where_it_is_and_a_double_click_zooms(live, ui, page):
    agent = live.start()
    for number in range(30):
        agent.say(f"Say {number}.")
    page.goto(ui.url)
    page.get_by_role("button", name="Earlier turns").press("Enter")
    expect(page.locator(".turn:focus")).to_contain_text("Say 8.")
    page.locator(".turn", has_text="Say 22.").click()
    expect_step(page, "23.1")
    place = page.locator(".tree").evaluate("(list) => list.scrollTop")
    agent.say("More.")
    expect(page.locator(".turns > header")).to_contain_text("31 turns")
    assert page.locator(".tree").evaluate("(list) => list.scrollTop") == place > 0

    page.locator(".chart-area").dblclick(delay=30)
    expect(page.locator(".zoom")).to_contain_text(re.compile(r"1\d\.1 to [12]\d\.1"))
    page.locator(".chart-area").dblclick(delay=30)
    expect(page.locator(".zoom")).not_to_contain_text("show all")


def test_show_more_keeps_the_focus_and_an_alert_names_another_folder(live, ui, page):
    page.goto(ui.url)
    page.wait_for_selector(".empty")
    (other := live.root / "other").mkdir()
    (other / "build.log").write_text(BIG_LOG)
    live.model.on("Read it.", Say(calls=[read("build.log")]), Say("Long."))
    live.start(other).say("Read it.")
    page.locator(".toast", has_text="In other: ").get_by_role("link", name="Show").click()
    more = page.locator(".call-result .more")
    more.focus()
    while more.count():
        expect(more).to_be_focused()
        label = more.inner_text()
        page.keyboard.press("Enter")
        expect(more.filter(has_text=label)).to_have_count(0)
    expect(page.locator(".call-result .text")).to_be_focused()
