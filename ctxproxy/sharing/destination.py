"""The file that an export is written to: what its name asks for, and writing it whole or not at all."""

import mimetypes
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ctxproxy.errors import CtxproxyError

_MARKDOWN = (".md", ".markdown", ".mdown", ".mdwn", ".mkd", ".mkdn", ".mdx")
_OTHER_FORMATS = re.compile(
    r"\.(?:jsonl|ndjson|ya?ml|toml|ini|log|rst|adoc|org|docx|odt|rtf|tgz|tar\.gz|md\.gz|db|sql"
    r"|[jt]sx?|go|rs|rb|java|cpp|php|env)$"
)
"""Beyond those that `mimetypes` knows on every system."""


def names_markdown(file: Path) -> bool:
    return file.name.lower().endswith(_MARKDOWN)


def names_another_format(file: Path) -> bool:
    """Neither Markdown nor a name that gzipped data may have."""
    known = mimetypes.MimeTypes().types_map[True].get(file.suffix.lower(), "application/octet-stream")
    is_other = known not in ("application/octet-stream", "application/gzip") or _OTHER_FORMATS.search(file.name.lower())
    return bool(is_other) and not names_markdown(file)


@contextmanager
def written(file: Path, *, replaces: bool) -> Iterator[BinaryIO]:
    """Only its owner can read it."""
    if file.exists() and not file.is_file():
        with file.open("wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(file))
    draft = target.with_name(f".ctxproxy-export-{os.urandom(4).hex()}")
    try:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except OSError as error:
        raise CtxproxyError(f"Cannot write {file}: {error.strerror}. Name a file in a folder of yours.") from None
    try:
        with open(descriptor, "wb") as stream:
            yield stream
            stream.flush()
            os.fsync(descriptor)
        if not replaces and target.exists():
            raise CtxproxyError(f"{file} appeared during the export, and was left as it is. Name another file.")
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
