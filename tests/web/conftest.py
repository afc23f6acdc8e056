import pytest

from ctxproxy.testing.model import Say, read, shell
from tests.support.project import BIG_LOG
from tests.web.serving import chromium, console_errors, serving_in_thread
from tests.web.showcase import Coder


@pytest.fixture
def live(live):
    live.talker = Coder
    return live


@pytest.fixture
def agent(live):
    """Three turns in. The second read a huge log and deleted src/lib.py."""
    live.write("build.log", BIG_LOG)
    live.model.on("Why so slow?", Say(calls=[read("build.log")]), Say(calls=[shell("rm src/lib.py")]), Say("Gone."))
    talker = live.start()
    live.writing_turns(talker, "one")
    talker.say("Why so slow?")
    live.writing_turns(talker, "three")
    return talker


@pytest.fixture
def session(live, agent):
    return live.json("sessions")[0]["id"]


@pytest.fixture
def ui(live):
    with serving_in_thread(live) as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser, ui):
    """Fails its test for any console error that the test has not taken out of `page.errors`."""
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    opened = browser.new_page(viewport={"width": 1280, "height": 860})
    opened.errors = console_errors(opened)
    yield opened
    errors = list(opened.errors)
    opened.close()
    assert not errors
