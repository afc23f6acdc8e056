import getpass
import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.remote.kit import FAR_SIDE, ask, last_seen_by_model, shell_line, started
from tests.support.project import eventually

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
pytestmark = [pytest.mark.install, pytest.mark.skipif(not SSHD, reason="sshd is not installed")]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def ssh(live):
    """The command that logs in to an sshd of the test's own, with keys of its own."""
    folder, port = live.root, free_port()
    for name in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True)
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\nPidFile none\n"
        f"StrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\nSetEnv HOME={live.home}\n"
    )
    (folder / "ssh_config").write_text(
        f"HostName 127.0.0.1\nPort {port}\nUser {getpass.getuser()}\nIdentityFile {folder}/user\nIdentitiesOnly yes\n"
        f"IdentityAgent none\nUserKnownHostsFile {folder}/known\nBatchMode yes\nConnectionAttempts 20\n"
    )
    server = [SSHD, "-D", "-e", "-f", folder / "sshd_config"]
    if os.geteuid() == 0 and not Path("/run/sshd").is_dir():
        # Run by root it needs that folder, which it gets in a /run that nothing else sees.
        server = [
            "unshare",
            "--mount",
            "sh",
            "-c",
            'mount -t tmpfs run /run && mkdir -m 755 /run/sshd && exec "$@"',
            "sh",
            *server,
        ]
    with started(server, live.env):
        yield ["ssh", "-F", folder / "ssh_config", "far"]


def test_record_rewind_and_bring_a_session_home(live, ssh):
    far = live.root / "far"
    far.mkdir()

    def there(command):
        return shell_line(far, live.root / "far-state", command)

    with started([*ssh, there(FAR_SIDE)], live.env) as agent:
        ask(agent, "a", "b")
        subprocess.run([*ssh, there("ctxproxy rewind 2 --yes")], env=live.env, check=True)
        ask(agent, "c")
        assert last_seen_by_model(agent) == "Write a. Write c."
    assert live.written(far) == ["a", "c"]
    (live.root / "far.ctx").write_bytes(subprocess.check_output([*ssh, there("ctxproxy export -")], env=live.env))
    live.ctx("import", live.root / "far.ctx")
    assert live.prompts() == ["Write a.", "Write c."]


def test_the_web_page_opens_through_a_forwarded_port(live, ssh):
    near, far = free_port(), free_port()
    # It ends with its stdin, since sshd does not signal a command that has no terminal.
    page = f"sh -c 'ctxproxy ui --port {far} & read _; kill $!'"
    forwarding = [*ssh[:-1], "-L", f"127.0.0.1:{near}:127.0.0.1:{far}", ssh[-1], shell_line(live.dir, live.state, page)]
    with started(forwarding, live.env) as process, httpx.Client(trust_env=False, follow_redirects=True) as browser:
        url = eventually(lambda: re.search(r"http://\S+", process.stdout.readline()))[0]
        # Both ends share one loopback here, so the near end cannot have the far end's port, as it would in use.
        response = browser.get(url.replace(f":{far}", f":{near}"), headers={"host": f"127.0.0.1:{far}"})
        assert response.status_code == 200 and "ctxproxy" in response.text
        browser.close()  # ssh stays for as long as a forwarded connection does.
        process.communicate(timeout=30)
