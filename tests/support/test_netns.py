import os
import socket
import subprocess

import pytest

from tests.support.netns import network_is_private, run_with_network

pytestmark = pytest.mark.skipif(not network_is_private(), reason="this system offers no network namespace")
NAMESPACE = ["readlink", "/proc/self/ns/net"]


def test_loopback_works_and_is_the_only_way_out():
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()):
        pass
    routes = subprocess.check_output(["cat", "/proc/self/net/route"], text=True).splitlines()[1:]
    assert routes == []


def test_children_stay_inside_unless_they_are_run_with_network():
    ours = os.readlink("/proc/thread-self/ns/net")
    assert subprocess.check_output(NAMESPACE, text=True).strip() == ours
    assert run_with_network(NAMESPACE, check=True).stdout.strip() != ours


def test_an_error_outside_is_raised_inside(tmp_path):
    with pytest.raises(FileNotFoundError):
        run_with_network([tmp_path / "missing"])
