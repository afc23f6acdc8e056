"""The recorded traffic, which lives beside the checkout and is never copied into it."""

import gzip
import json
import os
from pathlib import Path

import pytest

_PLACES = [folder / "shared" for folder in Path(__file__).resolve().parents[3:]]
# A git worktree may lie deeper than the checkout.
SHARED = next((place for place in _PLACES if (place / "corpus").is_dir()), _PLACES[0])


def shared_path(name):
    path = SHARED / name
    if not path.exists():
        reason = f"the recorded traffic is absent: {path}"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return path


def recorded(name):
    """The exchanges of `traffic/NAME` or `corpus/NAME`, given without the file's ending."""
    with gzip.open(shared_path(f"{name}.jsonl.gz")) as lines:
        return [json.loads(line) for line in lines]
