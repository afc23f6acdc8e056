"""Keeps the entries of the price list that are in use. Loading the list takes longer than all the rest of `status`."""

import time
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

from ctxproxy import jsonio
from ctxproxy.bloat.prices import Listing, listing_of
from ctxproxy.config import write_private
from ctxproxy.errors import CtxproxyError


class PriceCache:
    def __init__(self, home: Path) -> None:
        self._path = home / "prices.json"
        self._known: dict[str, Listing] = {}

    def look_up(self, model: str) -> Listing:
        if model not in self._known:
            known = self._stored()
            if model not in known:
                known[model] = listing_of(model)
                with suppress(OSError, CtxproxyError):
                    write_private(self._path, jsonio.dumps({"edition": self._edition, "models": known}))
            self._known = {**self._known, **known}
        return self._known[model]

    def _stored(self) -> dict[str, Listing]:
        try:
            stored = jsonio.loads(self._path.read_bytes())
            models = stored["models"] if stored["edition"] == self._edition else {}
            return {name: Listing(prices=each["prices"], window=each["window"]) for name, each in models.items()}
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return {}

    @cached_property
    def _edition(self) -> str:
        """The package's version, and the month, since the list also holds prices that start on a later date."""
        # importlib.metadata is slow to import too, and the version is in a folder's name.
        spec = find_spec("genai_prices")
        packages = Path(spec.origin if spec and spec.origin else "").parent.parent
        versions = sorted(path.stem for path in packages.glob("genai_prices-*.dist-info"))
        return " ".join([*versions, time.strftime("%Y-%m")])
