"""The outcome of one check."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    name: str
    state: Literal["ok", "warning", "failed", "skipped"]
    message: str
    """Unless all is well, it says how to mend it."""
