"""Our certificate authority. Only the processes that are given its variables trust it, never the system."""

import hashlib
from pathlib import Path

from ctxproxy.config import private_folder, write_private
from ctxproxy.sqlite.locks import file_lock

# mitmproxy looks for its authority under this name.
_BASENAME = "mitmproxy"


def ensure_authority(home: Path) -> Path:
    folder = private_folder(home / "ca")
    if not _is_whole(home):
        from mitmproxy.certs import CertStore

        with file_lock(folder / "lock"):
            if not _is_whole(home):
                CertStore.create_store(folder, _BASENAME, 2048, organization="ctxproxy", cn="ctxproxy local CA")
                for file in folder.iterdir():
                    file.chmod(0o600)
                write_private(authority_file(home), (folder / f"{_BASENAME}-ca-cert.pem").read_bytes())
    return folder


def _is_whole(home: Path) -> bool:
    """Given no key, mitmproxy would make one that no agent trusts."""
    return authority_file(home).exists() and key_file(home).exists()


def authority_file(home: Path) -> Path:
    return home / "ca" / "ctxproxy-ca.pem"


def key_file(home: Path) -> Path:
    return home / "ca" / f"{_BASENAME}-ca.pem"


def bundle(home: Path, certificates: bytes) -> Path:
    """Named by its content, so that a running agent's file never changes under it."""
    path = home / "ca" / f"bundle-{hashlib.sha256(certificates).hexdigest()[:12]}.pem"
    if not path.exists():
        write_private(path, certificates)
    return path
