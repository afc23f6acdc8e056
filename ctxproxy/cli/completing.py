"""What Tab offers: this workspace's sessions, turns, marks and operations."""

import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import typer

from ctxproxy.errors import CtxproxyError
from ctxproxy.lookup.sessions import label
from ctxproxy.project import Project

# Zsh runs a file on its `fpath` as the completion itself. Typer's only defines one, so the first Tab would do nothing.
_RUN_WHEN_LOADED = '\nif [[ $funcstack[1] == _%(prog_name)s ]]; then %(complete_func)s "$@"; fi\n'


def fix_zsh_script() -> None:
    with suppress(ImportError, KeyError):
        from typer._completion_shared import _completion_scripts

        _completion_scripts["zsh"] = _completion_scripts["zsh"].removesuffix(_RUN_WHEN_LOADED) + _RUN_WHEN_LOADED


def sessions() -> list[str]:
    def names(project: Project) -> list[str]:
        return [*(each["name"] or each["id"] for each in project.sessions()), *map(label, project.forks_elsewhere())]

    return _offered(names)


def refs(context: typer.Context) -> list[str]:
    def names(project: Project) -> list[str]:
        try:
            session = project.session(context.params.get("session"))
        except CtxproxyError:
            return project.mark_names(project.dir)
        return [*(str(turn.number) for turn in project.turns(session)), "last", *project.mark_names(session.workspace)]

    return _offered(names)


def operations(context: typer.Context) -> list[str]:
    return _offered(lambda project: [each["id"] for each in project.ops(session=context.params.get("session"))])


def _offered(find: Callable[[Project], list[str]]) -> list[str]:
    """Tab makes no store and shows no error. Nor does it offer a name that the shell would interpret."""
    with suppress(CtxproxyError, sqlite3.Error, OSError), closing(Project.open(Path.cwd())) as project:
        if project.has_store():
            found = dict.fromkeys(find(project))
            return [name for name in found if all(each.isalnum() or each in "._-" for each in name)]
    return []


def agents() -> list[str]:
    from ctxproxy.agents import profiles

    return sorted(profiles())
