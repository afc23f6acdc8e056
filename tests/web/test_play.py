import os
import pty
import re
import subprocess

from ctxproxy.demo.model import Say, write
from tests.support.project import CTXPROXY


def steps_in(printed):
    return re.findall(r"Step (\d+\.\d+)", printed)


def test_with_no_terminal_it_prints_every_step_from_the_ref_with_its_diff(live, agent):
    printed = live.ctx("play", "2.2").stdout
    assert steps_in(printed) == ["2.2", "2.3", "3.1", "3.2"]
    assert "rm src/lib.py" in printed
    assert "-VALUE = 1" in printed
    assert [step["ref"] for step in live.json("play", "2+")] == ["3.1", "3.2"]


def test_a_frame_id_plays_a_dropped_branch(live, agent):
    frame = live.json("log")[1]["frame"]
    live.ctx("rewind", "2", "--yes")
    printed = live.ctx("play", frame).stdout
    assert steps_in(printed) == ["2.1", "2.2", "2.3", "3.1", "3.2"]
    assert printed.count("(dropped)") == 5
    assert "Step 2.1 (dropped)" in live.ctx("show", frame).stdout
    assert "(dropped)" not in live.ctx("play").stdout + live.ctx("show", "1").stdout


def test_escape_sequences_in_prompts_names_and_diffs_stay_text(live):
    live.model.on("Paint.", Say(calls=[write("a\x1b[31m.txt", "\x1b]0;title\x07\n")]), Say("\x1b[2J"))
    live.start().say("Paint.\x1b[1m")
    printed = live.ctx("play").stdout
    assert "+\\x1b]0;title\\x07" in printed
    assert "\x1b" not in printed


def test_keys_step_jump_play_and_quit(live, agent):
    keyboard, terminal = pty.openpty()
    streams = {"stdin": terminal, "stdout": terminal}
    process = subprocess.Popen([*CTXPROXY, "play", "--pace", "0"], cwd=live.dir, env=live.env, **streams)
    os.close(terminal)

    def steps_until(position):
        printed = b""
        while not re.search(rb"%d/7.*quit" % position, printed):
            printed += os.read(keyboard, 65536)
        return steps_in(printed.decode())

    try:
        assert steps_until(1) == ["1.1"]
        for key, position, shown in [
            (b" ", 2, ["1.2"]),
            (b"]", 3, ["2.1"]),
            (b"]", 6, ["3.1"]),
            (b"\x1b[D", 5, ["2.3"]),
            (b"p", 7, ["3.1", "3.2"]),
        ]:
            os.write(keyboard, key)
            assert steps_until(position) == shown
        os.write(keyboard, b"q")
        assert process.wait(30) == 0
    finally:
        process.kill()
        os.close(keyboard)
