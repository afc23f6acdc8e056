"""How `env` and `serve` find each other: the port, and a lasting token for each folder.

These are files, so that a `serve` knows its workspaces even while the store cannot be read.
"""

import hashlib
import hmac
import os
import secrets
from dataclasses import dataclass, field
from pathlib import Path

from ctxproxy import jsonio
from ctxproxy.config import private_folder, write_private
from ctxproxy.sqlite.locks import file_lock


@dataclass
class Server:
    proxy: str
    port: int
    lasting_port: int | None
    """The port to take again at the next start."""
    hosts: list[str] = field(default_factory=list)


@dataclass
class Ticket:
    token: str
    workspace: str
    hosts: list[str] = field(default_factory=list)
    """Those that the base-URL variables named where `env` was run."""


class Tickets:
    def __init__(self, home: Path) -> None:
        self._folder = home / "serve"

    def server(self) -> Server | None:
        try:
            return Server(**jsonio.loads((self._folder / "server.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def publish(self, server: Server) -> None:
        write_private(self._folder / "server.json", jsonio.dumps(server))

    def issue(self, workspace: str, hosts: set[str]) -> Ticket:
        name = hashlib.sha256(os.fsencode(workspace)).hexdigest()[:12]
        # Two commands at once in a new workspace must get the same token.
        with file_lock(private_folder(self._folder) / "lock"):
            ticket = self._read(name) or Ticket(name + secrets.token_hex(16), workspace)
            ticket.hosts = sorted(hosts.union(ticket.hosts))
            write_private(self._folder / f"{name}.json", jsonio.dumps(ticket))
        return ticket

    def redeem(self, token: str) -> Ticket | None:
        ticket = self._read(token[:12]) if token.isascii() and token.isalnum() else None
        return ticket if ticket and hmac.compare_digest(ticket.token, token) else None

    def _read(self, name: str) -> Ticket | None:
        try:
            return Ticket(**jsonio.loads((self._folder / f"{name}.json").read_bytes()))
        except (OSError, ValueError, TypeError):
            return None
