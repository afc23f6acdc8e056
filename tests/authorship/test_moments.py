"""When a change was made, where the file's own time cannot be taken at its word."""

import time

from ctxproxy.authorship.evidence import _moments
from ctxproxy.workspace import Change, Entry


def test_a_file_that_is_being_emptied_changes_now_though_its_time_is_old(tmp_path):
    (tmp_path / "emptied").touch()
    (tmp_path / "saved").write_text("mine")
    seen, old = time.time_ns(), Entry("file", 0o644, "old", 9)
    changes = [Change(b"emptied", old, Entry("file", 0o644)), Change(b"saved", old, Entry("file", 0o644, "new", 4))]
    moments = _moments(str(tmp_path), changes, seen)
    assert moments[b"saved"][0] <= seen <= moments[b"emptied"][0]
