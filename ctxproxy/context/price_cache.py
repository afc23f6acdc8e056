"""Keeps the entries of the price list that are in use. Loading the list takes longer than all the rest of `status`."""

import zlib
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

from ctxproxy import jsonio
from ctxproxy.config import write_private
from ctxproxy.context.listings import TABLE, Listing, Row, listing_of
from ctxproxy.errors import CtxproxyError


class PriceCache:
    def __init__(self, home: Path) -> None:
        self._path = home / "prices.json"
        self._known: dict[str, Listing] = {}

    def look_up(self, model: str, origin: str = "") -> Listing:
        key = f"{origin} {model}"
        if key not in self._known:
            known = self._stored()
            if key not in known:
                known[key] = listing_of(model, origin)
                models = {name: [list(map(list, each.rows)), each.window] for name, each in known.items()}
                with suppress(OSError, CtxproxyError):
                    write_private(self._path, jsonio.dumps({"edition": self._edition, "models": models}))
            self._known = {**self._known, **known}
        return self._known[key]

    def _stored(self) -> dict[str, Listing]:
        try:
            stored = jsonio.loads(self._path.read_bytes())
            models = stored["models"] if stored["edition"] == self._edition else {}
            return {name: Listing([Row(*row) for row in rows], window) for name, (rows, window) in models.items()}
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return {}

    @cached_property
    def _edition(self) -> str:
        """The package's version, and a checksum of our own table."""
        # importlib.metadata is slow to import too, and the version is in a folder's name.
        spec = find_spec("genai_prices")
        packages = Path(spec.origin if spec and spec.origin else "").parent.parent
        versions = sorted(path.stem for path in packages.glob("genai_prices-*.dist-info"))
        return " ".join([*versions, str(zlib.crc32(TABLE.read_bytes()))])
