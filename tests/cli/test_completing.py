import pytest


def offered(live, line):
    env = {"_CTXPROXY_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    return live.ctx(env=env).stdout.split()


def test_tab_offers_sessions_turns_marks_and_operations(live):
    live.writing_turns(live.start(), "a", "b")
    live.ctx("fork", "2", "--name", "other")
    live.ctx("mark", "here")
    assert offered(live, "ctxproxy rewind ") == ["1", "2", "last", "here"]
    assert offered(live, "ctxproxy evict --session other ") == ["1", "last"]
    assert offered(live, "ctxproxy pick ot") == offered(live, "ctxproxy log --session ot") == ["other"]
    op = live.json("rewind", "2", "--yes")["op"]
    assert offered(live, "ctxproxy undo ") == [op]


@pytest.mark.parametrize("command", ["rewind", "pick", "undo"])
def test_tab_makes_no_store_and_shows_no_error(live, command):
    assert offered(live, f"ctxproxy {command} ") == []
    assert not (live.state / "store.db").exists()
    live.state.mkdir(exist_ok=True)
    (live.state / "config.toml").write_text("no toml")
    assert offered(live, f"ctxproxy {command} ") == []
