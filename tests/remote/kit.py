import os
import shlex
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).parent
FAR_SIDE = shlex.join([sys.executable, str(HERE / "far_side.py")])


def shell_line(folder, state, command):
    variables = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "PYTHONPATH": HERE.parents[1],
        "CTXPROXY_HOME": state,
    }
    assigned = shlex.join(f"{name}={value}" for name, value in variables.items())
    return f"cd {shlex.quote(str(folder))} && exec env {assigned} {command}"


@contextmanager
def started(argv, env):
    with subprocess.Popen(argv, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def ask(process, *names):
    for name in names:
        print(name, file=process.stdin, flush=True)
        assert process.stdout.readline() == "Done.\n"


def last_seen_by_model(process):
    """Ends the agent."""
    return process.communicate(timeout=60)[0].strip()
