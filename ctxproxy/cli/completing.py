"""What Tab offers: this workspace's sessions, turns, marks and operations."""

from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

import typer

from ctxproxy.config import load_settings
from ctxproxy.errors import CtxproxyError
from ctxproxy.history.refs import turns_of
from ctxproxy.lookup.sessions import choose_session, current_workspace, label
from ctxproxy.state.app import App
from ctxproxy.store.damage import STORE_ERRORS

# Zsh runs a file on its `fpath` as the completion itself. Typer's only defines one, so the first Tab would do nothing.
_RUN_WHEN_LOADED = '\nif [[ $funcstack[1] == _%(prog_name)s ]]; then %(complete_func)s "$@"; fi\n'


def fix_zsh_script() -> None:
    with suppress(ImportError, KeyError):
        from typer._completion_shared import _completion_scripts

        _completion_scripts["zsh"] = _completion_scripts["zsh"].removesuffix(_RUN_WHEN_LOADED) + _RUN_WHEN_LOADED


def sessions() -> list[str]:
    def names(app: App, workspace: str) -> list[str]:
        here = app.store.sessions.recent(workspace)
        return [label(each) for session in here for each in (session, *app.store.sessions.forks_of(session.id))]

    return _offered(names)


def refs(context: typer.Context) -> list[str]:
    def names(app: App, workspace: str) -> list[str]:
        numbers = []
        with suppress(CtxproxyError):
            session = choose_session(app.store, workspace, context.params.get("session"))
            numbers = [*(str(turn.number) for turn in turns_of(app.store.nodes.path(session.head))), "last"]
            workspace = session.workspace
        return [*numbers, *(mark.name for mark in app.store.marks.of(workspace))]

    return _offered(names)


def operations(context: typer.Context) -> list[str]:
    def ids(app: App, workspace: str) -> list[str]:
        session = choose_session(app.store, workspace, context.params.get("session"))
        return [each.id for each in app.store.rules.operations(session.id)]

    return _offered(ids)


def _offered(find: Callable[[App, str], list[str]]) -> list[str]:
    """Tab makes no store and shows no error. Nor does it offer a name that the shell would read as more."""
    with suppress(*STORE_ERRORS), closing(App(load_settings())) as app:
        if app.store.database.path.exists():
            found = dict.fromkeys(find(app, current_workspace(app.store, Path.cwd())))
            return [name for name in found if all(each.isalnum() or each in "._-" for each in name)]
    return []
