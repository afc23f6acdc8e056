"""Which proxies are running. Each holds a lock on a file, which the system releases however the proxy ends."""

import fcntl
import os
import secrets
import time
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from ctxproxy.config import private_folder

_PROXY_FILES = "[0-9a-f]" * 12 + "*"
_DAY = 86_400
_DIGEST_LENGTH = 16


class Presence:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: dict[str, int] = {}

    def announce(self) -> str:
        """Returns the id of a new proxy."""
        proxy = secrets.token_hex(6)
        self.claim(proxy)
        self._sweep()
        return proxy

    def claim(self, name: str) -> bool:
        """Takes a role that only one process may have, until `release` or the end of this process."""
        if name in self._held:
            return True
        descriptor = os.open(private_folder(self._folder) / name, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            os.close(descriptor)
            return False
        self._held[name] = descriptor
        return True

    def release(self, name: str) -> None:
        if name in self._held:
            os.close(self._held.pop(name))

    def enter(self, proxy: str, workspace: str) -> None:
        """Notes that the proxy records this workspace. On a full disk it goes unnoted."""
        with suppress(OSError):
            (self._folder / f"{proxy}.{_digest(workspace)}").touch(0o600)

    def works_in(self, workspace: str) -> bool:
        return any(self.is_held(file.stem) for file in self._folder.glob(f"*.{_digest(workspace)}"))

    def withdraw(self, proxy: str) -> None:
        for file in (self._folder / proxy, *self._folder.glob(f"{proxy}.{'?' * _DIGEST_LENGTH}")):
            file.unlink(missing_ok=True)
        self.release(proxy)

    def is_held(self, name: str) -> bool:
        try:
            with open(self._folder / name) as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except OSError:
            return False
        return False

    def _sweep(self) -> None:
        """A proxy that was killed leaves its files behind."""
        for file in self._folder.glob(_PROXY_FILES):
            with suppress(OSError):
                if file.stat().st_mtime < time.time() - _DAY and not self.is_held(file.stem):
                    file.unlink()


def _digest(workspace: str) -> str:
    return sha256(os.fsencode(workspace)).hexdigest()[:_DIGEST_LENGTH]
