"""`run --tools`, apart from the real agents."""

import os
import subprocess
import sys

import pytest

from ctxproxy.agents import profile_named
from ctxproxy.errors import CtxproxyError
from ctxproxy.launch.mirror import mirrored
from ctxproxy.launch.tools import with_tools
from tests.support.project import CTXPROXY, tree_of

ADDED = {".agent/extensions/ours/x.json": "ours"}


def test_what_an_agent_saves_in_the_mirror_reaches_its_real_home(tmp_path):
    real, mirror = tmp_path / "home", tmp_path / "mirror"
    (real / ".agent").mkdir(parents=True)
    (real / "dotfile").write_text("old")
    os.utime(real / "dotfile", (0, 0))
    (real / ".agent" / "settings").symlink_to(real / "dotfile")
    with mirrored(real, mirror, ADDED):
        assert (mirror / ".agent/extensions/ours/x.json").read_text() == "ours"
        assert (mirror / ".agent/settings").read_text() == "old"
        (mirror / ".agent/next").write_text("new")
        (mirror / ".agent/next").replace(mirror / ".agent/settings")
        for home, name in ((mirror, "a"), (real, "b")):
            (home / ".agent/chats").mkdir()
            (home / ".agent/chats" / name).write_text(name)
    assert tree_of(real) == {
        "dotfile": b"new",
        ".agent/settings": b"new",
        ".agent/chats/a": b"a",
        ".agent/chats/b": b"b",
    }
    assert (real / ".agent/settings").is_symlink() and not (real / ".agent/extensions").exists()

    # After a crash, the next run moves back what is left, but not over a newer file.
    (mirror / ".agent/left").write_text("left")
    (mirror / "dotfile").unlink()
    (mirror / "dotfile").write_text("stale")
    os.utime(mirror / "dotfile", (0, 0))
    with mirrored(real, mirror, ADDED):
        assert (real / ".agent/left").read_text() == "left" and (mirror / "dotfile").read_text() == "new"


def test_settings_that_cannot_be_added_to_are_refused(tmp_path):
    environ = {"CTXPROXY_HOME": "", "CTXPROXY_RUN": "", "OPENCODE_CONFIG_CONTENT": "{ // mine"}
    with (
        pytest.raises(CtxproxyError, match="plain JSON"),
        with_tools(profile_named("opencode"), ["opencode"], environ, tmp_path),
    ):
        pass


SCRIPT = """
import os
from tests.support.mcp_client import over_stdio
from tests.support.talkers import Anthropic

with over_stdio(os.getcwd(), None) as tools:
    tools.give_to(Anthropic(".", os.environ)).say("Explore.")
"""


@pytest.mark.slow
def test_a_script_under_run_starts_the_server_itself(live, exploring, request):
    """The SDK passes none of the proxy's variables on."""
    command = [*CTXPROXY, "run", "--tools", "--", sys.executable, "-c", SCRIPT]
    environ = live.env | {"PYTHONPATH": str(request.config.rootpath)}
    done = subprocess.run(command, cwd=live.dir, env=environ, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "`ctxproxy mcp` yourself" in done.stderr, done.stderr
    assert "found.txt (added)" in live.model.last.text and "module_919" not in live.model.last.text
