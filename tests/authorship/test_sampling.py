"""What a watch makes of the agent's processes."""

import os
import subprocess
import time

from ctxproxy.state.activity import Watch, file_clock, state_between
from ctxproxy.state.processes import Family


def test_a_write_made_while_a_slow_sample_is_taken_is_the_commands(tmp_path):
    family = Family(os.getpid())
    watch, sample = Watch(family, file_clock(), print, print, words={"read"}), family.sample
    with subprocess.Popen("read line; : > last", shell=True, cwd=tmp_path, stdin=subprocess.PIPE) as command:
        watch.sample()

        def held_up():
            time.sleep(0.02)
            command.communicate(b"\n")
            return sample()

        family.sample = held_up
        watch.sample()
    written = (tmp_path / "last").stat().st_ctime_ns
    assert state_between(watch.stretches, written, written) in ("call", "brief")
