"""Which workspaces have rules in force. These are plain files, so the answer survives an unreadable store."""

import hashlib
import os
from pathlib import Path

from ctxproxy.config import write_private


class Markers:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def set(self, workspace: str) -> None:
        if not self.is_set(workspace):
            write_private(self._path(workspace), os.fsencode(workspace))

    def clear(self, workspace: str) -> None:
        self._path(workspace).unlink(missing_ok=True)

    def is_set(self, workspace: str) -> bool:
        try:
            self._path(workspace).stat()
        except (FileNotFoundError, NotADirectoryError):
            return False
        except OSError:
            return True  # Not knowing counts as yes.
        return True

    def any_set(self) -> bool:
        return os.path.isdir(self._folder)

    def _path(self, workspace: str) -> Path:
        return self._folder / hashlib.sha256(os.fsencode(workspace)).hexdigest()[:24]
