"""sessions, log, frames and ops."""

from ctxproxy.jsonio import Json
from ctxproxy.text import wording


def _files_cell(files: list[Json]) -> str:
    return f"{len(files)} {wording.lines_changed(files)}" if files else ""
