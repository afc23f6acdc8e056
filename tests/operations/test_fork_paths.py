"""What names one copy's folder crosses to another copy, by a fork or a pick, and is rewound there."""

from pathlib import Path

from ctxproxy.testing.model import Say, shell


def fork(live):
    return Path(live.json("fork")[0]["dir"])


def turn(live, agent, command):
    prompt = f"Turn {len(live.model.calls)}."
    live.model.on(prompt, Say(calls=[shell(command)]), Say("Done."))
    agent.say(prompt)


def test_a_pick_brings_no_path_of_the_forks_and_can_be_rewound(live):
    live.write(".gitignore", ".env\n")
    live.write(".env", f"DB={live.dir}/dev.db\n")
    live.writing_turns(live.start(), "a")
    folder = fork(live)
    turn(live, live.start(folder), "sed -i s/dev.db/test.db/ .env; ln -s $(pwd -P)/src link")
    live.ctx("pick", "fork-1", "--yes")
    assert (live.read(".env"), (live.dir / "link").readlink()) == (f"DB={live.dir}/test.db\n", live.dir / "src")
    live.ctx("rm", "fork-1", "--yes")
    live.ctx("rewind", "2", "--yes")
    assert (live.read(".env"), (live.dir / "link").is_symlink()) == (f"DB={live.dir}/dev.db\n", False)


def test_a_fork_rewinds_the_inherited_turn_that_made_a_link_it_adapted(live):
    turn(live, live.start(), "ln -s $(pwd -P)/src link")
    folder = fork(live)
    live.ctx("rewind", "1", "--yes", cwd=folder)
    assert [(each / "link").is_symlink() for each in (live.dir, folder)] == [True, False]


def test_snapshots_kept_for_a_fork_lure_no_rewind_of_the_original_across_a_gap(live):
    agent = live.start()
    live.writing_turns(agent, "a")
    fork(live)
    live.writing_turns(agent, "b")
    live.stop()
    live.ctx("gc", env={"CTXPROXY_KEEP_DAYS": "1e-12"})
    assert "retention" in live.warnings("1")["not-captured"]
    live.ctx("rewind", "1", "--yes")
    assert live.written() == ["a", "b"]
