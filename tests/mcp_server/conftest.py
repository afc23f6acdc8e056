import pytest

from ctxproxy.testing.model import Say, read, write
from tests.support.mcp_client import in_process, mark, pop
from tests.support.project import BIG_LOG


@pytest.fixture
def tools(live):
    """With no variable of a `run`, as under `serve`."""
    with in_process(live.dir, live.env) as client:
        yield client
    assert not live.model.rejections
    assert not any(call.dropped_thinking for call in live.model.calls)


@pytest.fixture
def exploring(live):
    """Scripts the turn "Explore.": a mark (step 1), a large read (2), a write (3), a pop (4) and a write (5)."""
    live.write("build.log", BIG_LOG)
    steps = [mark("look"), Say(calls=[read("build.log")]), Say("Noting it.", [write("found.txt", "found\n")])]
    live.model.on("Explore.", *steps, pop("The build is fine."))
    live.model.after("The build is fine.", Say(calls=[write("later.txt", "later\n")]), Say("All done."))
