"""A model's entry in the price list, genai-prices.

On Python 3.11, mitmproxy's pins hold that package at an old release. `prices.csv` then stands in for it, for the
models that the table has. `scripts/update-prices` writes the table from a current release.
"""

import csv
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

TABLE = Path(__file__).with_name("prices.csv")
KINDS = {
    "input": "input_mtok",
    "output": "output_mtok",
    "cache_read": "cache_read_mtok",
    "cache_write": "cache_write_mtok",
    "cache_write_1h": "cache_write_1h_mtok",
    "search": "web_searches_kcount",
}
"""Our name for each price, and the list's. Searches are priced by the thousand, and tokens by the million."""
_RESELLERS = ("openrouter", "aws")
_ALIKE_HOSTS = {
    "bedrock-mantle.": "aws",
    "githubcopilot.com": "github-copilot",
    "api.z.ai": "zai",
    "api.minimax": "minimax",
}
"""Parts of host names that the list, or its old release, does not know."""
_ALIASES = {"gemini-3-flash": "gemini-3.5-flash"}
"""As Code Assist names them."""
_LOCAL = re.compile(r"https://(localhost|127\.[\d.]+|\[::1\]|0\.0\.0\.0)[:/]")
_CLOSED = re.compile(r"claude|gemini|gpt-\d|o\d|grok")
_DECORATION = re.compile(r"^.*/|^([a-z-]+\.)?(anthropic|openai)\.|(-20\d\d-?\d\d-?\d\d)?(-v\d(:\d)?)?(@.*|\[1m\])?$")


class Row(NamedTuple):
    tier: str
    when: str
    """Empty for always, a first day as 2026-03-13, or hours in UTC as 01:00-04:00."""
    prices: dict[str, list[tuple[int, float]]]
    """By kind: each price, with the size of prompt from which it holds, ascending."""


class Listing(NamedTuple):
    """An unknown model has no rows and no window."""

    rows: list[Row]
    window: int | None


@lru_cache(maxsize=256)
def listing_of(model: str, origin: str = "") -> Listing:
    """At the host that `origin` names, or else at the model's maker, or else at a reseller."""
    from genai_prices.data import providers

    name = plain_name(model)
    hosts = [each.id for each in providers if origin and re.match(each.api_pattern, origin)]
    hosts += [provider for part, provider in _ALIKE_HOSTS.items() if part in origin]
    makers = [each.id for each in providers if each.model_match and each.model_match.is_match(name)]
    # An open model costs what its host asks, which says nothing of another host.
    is_hosts_own = (hosts or _LOCAL.match(origin)) and not _CLOSED.match(name)
    table = {} if list_is_current() else read_table()
    at_maker = next(filter(None, (table.get((maker, name)) for maker in makers)), None)
    by_id = {each.id: each for each in providers}
    for seller in hosts if is_hosts_own else [*hosts, *makers, *_RESELLERS]:
        # The table goes first, since an old list takes a new model for an older one whose name starts alike.
        if listing := table.get(table_key(seller, model)) or (not is_hosts_own and at_maker):
            return listing
        for spelling in (model.lower(), name):
            if seller in by_id and (entry := by_id[seller].find_model(spelling, all_providers=providers)):
                return table.get(table_key(seller, entry.id)) or listing_from(entry)
    return Listing([], None)


def list_is_current() -> bool:
    from genai_prices import types

    return hasattr(types, "PriceVariant")


def plain_name(model: str) -> str:
    """Without what hosts add to it: a vendor, a region, a date or a version."""
    name = _DECORATION.sub("", model.lower())
    return name.replace(".", "-") if name.startswith("claude") else _ALIASES.get(name, name)


def table_key(provider: str, model: str) -> tuple[str, str]:
    """Bedrock has two prices for a model."""
    return "aws-global" if provider == "aws" and "global." in model else provider, plain_name(model)


def listing_from(entry: Any) -> Listing:
    """`entry` is the package's `ModelInfo`."""
    dated = entry.prices if isinstance(entry.prices, list) else [entry]
    rows = [Row("", _when(each), _prices(each.prices)) for each in dated]
    for variant in getattr(entry, "price_variants", None) or ():
        tier = variant.when.get("service_tier") or variant.when.get("speed")
        if tier and len(variant.when) == 1 and (prices := _prices(variant.prices)):
            rows.append(Row(tier, _when(variant), prices))
    return Listing(rows, entry.context_window)


@cache
def read_table() -> dict[tuple[str, str], Listing]:
    table: dict[tuple[str, str], Listing] = {}
    for line in csv.DictReader(TABLE.read_text().splitlines()):
        listing = table.setdefault((line["provider"], line["model"]), Listing([], int(line["window"] or 0) or None))
        prices = {kind: list(_steps_in(line[kind])) for kind in KINDS if line[kind]}
        listing.rows.append(Row(line["tier"], line["when"], prices))
    return table


def _steps_in(cell: str) -> Iterator[tuple[int, float]]:
    """`2 272001:4` is 2, and 4 from a prompt of 272,001 tokens on."""
    for step in cell.split():
        start, _, price = step.rpartition(":")
        yield int(start or 0), float(price)


def _when(priced: Any) -> str:
    constraint = getattr(priced, "constraint", None)
    if hasattr(constraint, "start_date"):
        return str(priced.constraint.start_date)
    return f"{constraint.start_time:%H:%M}-{constraint.end_time:%H:%M}" if constraint else ""


def _prices(given: Any) -> dict[str, list[tuple[int, float]]]:
    prices = {kind: getattr(given, name, None) for kind, name in KINDS.items()}
    return {kind: _steps(price) for kind, price in prices.items() if price is not None}


def _steps(price: Any) -> list[tuple[int, float]]:
    if not hasattr(price, "tiers"):
        return [(0, float(price))]
    return [(0, float(price.base)), *sorted((tier.start + 1, float(tier.price)) for tier in price.tiers)]
