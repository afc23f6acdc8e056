"""Questions about the history of the files: what one held, who wrote a line, and which change broke a check."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from ctxproxy.authorship.observing import observe
from ctxproxy.operations.planning.file_choices import AnyPath, path_in_workspace
from ctxproxy.project.base import Part, Ref, SessionName
from ctxproxy.reports.files import file_at

if TYPE_CHECKING:
    from ctxproxy.provenance.blame import BlamedLine


class Questioning(Part):
    """Relative paths start at `cwd`, which is by default the workspace. Without `ignored`, such a file is refused."""

    def show_file(
        self, ref: Ref, path: AnyPath, *, session: SessionName = None, cwd: Path | None = None, ignored: bool = True
    ) -> bytes:
        """As in git, the path starts at the top unless it begins with `./` or `../`. Failing that, `cwd` is tried."""
        chosen, typed = self.session(session, str(ref)), os.fspath(path) or "."
        top = Path(chosen.workspace)
        is_relative = os.fspath(path).partition("/")[0] in (".", "..")
        starts = [cwd or top] if is_relative else [top, cwd or top]
        paths = [os.fsencode(path_in_workspace(chosen, typed, start)) for start in starts]
        return file_at(self._app, chosen, str(ref), paths, ignored=ignored)

    def blame(
        self, file: AnyPath, *, session: SessionName = None, cwd: Path | None = None, ignored: bool = True
    ) -> "list[BlamedLine]":
        """Each line of the file as it is now, with who wrote it in any session of the workspace."""
        from ctxproxy.provenance.blame import blame

        chosen = self.session(session)
        path = path_in_workspace(chosen, file, cwd or Path(chosen.workspace))
        observe(self._app, chosen.workspace)
        return blame(self._app, chosen.workspace, os.fsencode(path), ignored=ignored)
