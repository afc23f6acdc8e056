"""`serve` and `env`, and the same addons in a stock mitmproxy."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.live import Live
from tests.support.project import eventually
from tests.support.served import MESSAGES, asking, check_store, client_for

ADDON = Path(__file__).parents[2] / "addons" / "record.py"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.mark.slow
def test_port_and_tokens_outlast_a_restart_and_no_auth_asks_for_none(tmp_path, model):
    project, port = Live(tmp_path.resolve(), model), free_port()
    assert "ctxproxy serve" in project.ctx("env", status=1).stderr
    with project.serve("--port", str(port)):
        variables = project.json("env")
        assert f"export HTTPS_PROXY={variables['HTTPS_PROXY']}\n" in project.ctx("env").stdout
        assert "already running" in project.ctx("serve", status=1).stderr
        with project.serve():
            assert project.json("env")["HTTPS_PROXY"] != variables["HTTPS_PROXY"]
        assert project.json("env")["HTTPS_PROXY"] == variables["HTTPS_PROXY"]
    project.ctx("env", status=1)
    with project.serve("--no-auth", "--host", f"localhost:{model.port}") as process:
        assert project.json("env")["HTTPS_PROXY"] == variables["HTTPS_PROXY"]
        with client_for(variables) as client:
            client.post(MESSAGES, json=asking("With the old token.")).raise_for_status()
        with client_for(variables, proxy=f"http://127.0.0.1:{port}") as client:
            client.post(f"{model.url}/v1/messages", json=asking("With none.")).raise_for_status()
    assert process.returncode == 0
    assert len(project.json("sessions")) == 2


@pytest.mark.slow
@pytest.mark.parametrize("program", ["mitmdump", "mitmweb"])
def test_a_stock_mitmproxy_records_and_rewinds(tmp_path, model, program):
    project, port, authority = Live(tmp_path.resolve(), model), free_port(), tmp_path / "stock"
    argv = [Path(sys.executable).with_name(program), "-s", ADDON, "--listen-host", "127.0.0.1", "-p", str(port)]
    argv += ["--set", f"confdir={authority}"]
    argv += ["--no-web-open-browser", "--web-port", str(free_port())] if program == "mitmweb" else []
    project.folder, log = project.dir, tmp_path / "output"
    project.variables = {
        "HTTPS_PROXY": f"http://127.0.0.1:{port}",
        "NODE_EXTRA_CA_CERTS": authority / "mitmproxy-ca-cert.pem",
    }
    env = project.env | {"PYTHONUNBUFFERED": "1"}
    with (
        log.open("w") as output,
        subprocess.Popen(argv, cwd=project.dir, env=env, stdout=output, stderr=output) as stock,
    ):
        try:
            eventually(lambda: "proxy listening" in log.read_text() or stock.poll() is not None, 90)
            assert stock.poll() is None, log.read_text()
            agent = project.another()
            project.writing_turns(agent, "a", "b")
            project.ctx("rewind", "2", "--yes")
            project.writing_turns(agent, "c")
        finally:
            project.stop()
            stock.terminate()
    assert project.seen() == project.written() == ["a", "c"]
    assert "Traceback" not in log.read_text(), log.read_text()
    check_store(project)
