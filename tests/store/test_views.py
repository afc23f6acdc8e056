import sqlite3
from contextlib import closing


def test_the_views_agree_with_the_commands(live):
    agent = live.start()
    live.writing_turns(agent, "a", "b")
    live.ctx("rewind", "2", "--yes")
    live.writing_turns(agent, "c")
    live.stop()
    frames = live.json("frames", "--all")
    with closing(sqlite3.connect(f"file:{live.state / 'store.db'}?mode=ro", uri=True)) as db:

        def rows(sql):
            return db.execute(sql).fetchall()

        assert rows("SELECT prompt, steps, frame FROM v_turns") == [
            (turn["prompt"], turn["steps"], turn["frame"]) for turn in live.json("log")
        ]
        assert rows("SELECT frame, ref FROM v_frames") == [(each["id"], each["ref"]) for each in reversed(frames)]
        assert rows("SELECT tool, target FROM v_tool_calls") == [("write", f"{name}.txt") for name in "cba"]
        assert rows("SELECT count(*) FROM v_outputs WHERE tool = 'write'") == [(3,)]
        spent = sum(each["input_tokens"] for each in frames)
        assert rows("SELECT turns, calls, input_tokens FROM v_sessions") == [(2, 6, spent)]
        assert rows("SELECT sum(input_tokens) FROM v_daily_usage") == [(spent,)]
