"""sessions, log, frames and ops."""

from ctxproxy.reports.listings import FileInfo
from ctxproxy.text import wording


def _files_cell(files: list[FileInfo]) -> str:
    return f"{len(files)} {wording.lines_changed(files)}" if files else ""
