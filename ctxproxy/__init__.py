"""Time travel for any coding agent. `ctxproxy.open()` is the way in for scripts."""

import os
from typing import TYPE_CHECKING

from ctxproxy.errors import CtxproxyError

if TYPE_CHECKING:
    from ctxproxy.api import Workspace

__all__ = ["CtxproxyError", "open"]


def open(folder: str | os.PathLike[str] = ".", *, home: str | os.PathLike[str] | None = None) -> "Workspace":
    """What ctxproxy has recorded in a folder. `home` stands in for `CTXPROXY_HOME`."""
    from pathlib import Path

    from ctxproxy.api import Workspace
    from ctxproxy.config import load_settings

    settings = load_settings({**os.environ, **({"CTXPROXY_HOME": os.fspath(home)} if home else {})})
    return Workspace.open(Path(folder).resolve(), settings)
