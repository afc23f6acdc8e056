"""A container, as far as namespaces make one: its own user, mounts and network, with two folders bound in."""

import shlex
import shutil
import subprocess

import pytest

from tests.remote.kit import FAR_SIDE, ask, last_seen_by_model, shell_line, started

UNSHARE = ["unshare", "--map-root-user", "--mount", "--net"]
pytestmark = pytest.mark.install


@pytest.fixture
def inside(live):
    """The container's paths of the project and of the state, and the command that starts something in a new one."""
    if not shutil.which("ip") or subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        pytest.skip("needs namespaces and iproute2")
    folder, state = live.root / "inside/app", live.root / "inside/state"
    for each in (folder, state, live.state):
        each.mkdir(parents=True, exist_ok=True)
    mounts = [shlex.join(["mount", "--bind", str(a), str(b)]) for a, b in ((live.dir, folder), (live.state, state))]

    def container(command):
        return [*UNSHARE, "sh", "-c", " && ".join([*mounts, "ip link set lo up", shell_line(folder, state, command)])]

    return folder, state, container


def test_a_rewind_from_a_second_process_in_the_container(live, inside):
    folder, state, container = inside
    with started(container(FAR_SIDE), live.env) as agent:
        ask(agent, "a", "b")
        enter = ["nsenter", "--target", str(agent.pid), "--user", "--preserve-credentials", "--mount", "--net"]
        rewind = shell_line(folder, state, "ctxproxy rewind 2 --yes")
        subprocess.run([*enter, "sh", "-c", rewind], env=live.env, check=True)
        ask(agent, "c")
        assert last_seen_by_model(agent) == "Write a. Write c."
    assert live.written() == ["a", "c"]


def test_the_state_outlives_the_container_and_the_host_can_read_it(live, inside):
    folder, _, container = inside
    with started(container(FAR_SIDE), live.env) as agent:
        ask(agent, "a", "b")
        last_seen_by_model(agent)
    (session,) = live.json("sessions", "--all")
    assert session["dir"] == str(folder)
    assert "+++ b/b.txt" in live.ctx("diff", "2", "--session", session["id"]).stdout
    subprocess.run(container("ctxproxy rewind 2 --yes"), env=live.env, check=True)
    assert live.written() == ["a"]
