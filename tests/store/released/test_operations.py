"""Operations that the first release made can still be undone and redone.

`v1/operations` is its store after three turns, `rewind 3`, `undo`, `redo`, a fork with one turn and an evict, a pick
of that fork, `rewind 2 --only files` and `undo`.
"""

from pathlib import Path

import pytest

from ctxproxy.testing.model import Say
from tests.store.released.test_released import expected, upgraded  # noqa: F401

pytestmark = pytest.mark.usefixtures("upgraded")
V1 = Path(__file__).parent / "v1"


def sent_next(live, stored):
    agent = live.start()
    agent.system, agent.history = stored["system"], list(stored["history"])
    for name in ("nothing", "a", "b", "c"):
        live.model.on(f"Write {name}.", Say("Done."))
    live.writing_turns(agent, "d")
    return live.seen(), live.model.last.text.count("a line of the long file") >= 100


@pytest.mark.parametrize("release", [V1])
def test_an_evict_and_a_rewind_are_undone(live, expected):  # noqa: F811
    evict, rewind = live.json("ops")
    assert live.json("undo", evict["id"], "--yes")["tokens_freed"] == -570
    live.ctx("undo", rewind["id"], "--yes")
    assert live.written() == ["a", "b", "long"]
    assert sent_next(live, expected) == (["a", "nothing", "b", "d"], True)


@pytest.mark.parametrize("release", [V1 / "operations"])
def test_the_log_reads_the_same_and_a_pick_goes_with_its_stub(live, expected):  # noqa: F811
    log = live.json("ops")
    assert log == expected["commands"]["ops"]
    live.ctx("redo", "--yes")
    assert live.written() == ["long"]
    live.ctx("undo", "--yes")
    assert live.json("undo", "--yes")["description"].endswith("(pick fork-1)")
    assert live.written() == ["a", "long"]
    live.ctx("undo", log[-1]["id"], "--yes")
    assert live.written() == ["a", "b", "long"]
    assert sent_next(live, expected) == (["nothing", "a", "b", "d"], True)
