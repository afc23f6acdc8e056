"""`run --tools`: the agent gets our MCP server for one run, and its settings stay as they are."""

import os
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from hashlib import sha256
from pathlib import Path

from ctxproxy.agents import Profile
from ctxproxy.agents.mcp import VARIABLES, McpServer
from ctxproxy.config import private_folder
from ctxproxy.launch.mirror import mirrored


@contextmanager
def with_tools(
    profile: Profile, argv: Sequence[str], environ: Mapping[str, str], home: Path
) -> Iterator[tuple[list[str], dict[str, str]] | None]:
    """The command and its environment. None for an agent that we cannot give a server."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ctxproxy-tools-")))
        # Without -P, a folder of the project that is named `mcp` would be imported in place of the SDK.
        arguments = ["-P", "-m", "ctxproxy", "mcp"]
        server = McpServer(sys.executable, arguments, {name: environ[name] for name in VARIABLES}, folder)
        setup = profile.mcp_setup(server, environ)
        if setup is None:
            yield None
            return
        variables = {**environ, **setup.variables}
        if added := setup.home:
            mirrors = private_folder(home / "mirrors")
            mirror = mirrors / sha256(os.fsencode(added.folder)).hexdigest()[:12]
            # In a `run` inside another, the variable already names a mirror.
            if added.folder.parent != mirrors:
                stack.enter_context(mirrored(added.folder, mirror, added.files))
                variables[added.variable] = str(mirror)
        yield [argv[0], *setup.arguments, *argv[1:]], variables
