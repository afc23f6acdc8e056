"""The outcome of one check."""

from dataclasses import dataclass
from typing import Literal, TypedDict


@dataclass(frozen=True)
class Finding:
    name: str
    state: Literal["ok", "warning", "failed", "skipped"]
    message: str
    """Unless all is well, it says how to fix it."""


class Report(TypedDict):
    ok: bool
    checks: list[Finding]
    kept_ignored: list[str]
