"""Routes that read sessions. Where a command has the same name, they give its JSON."""

from collections.abc import Sequence
from dataclasses import asdict

from ctxproxy.history.model import Session
from ctxproxy.history.refs import turns_of
from ctxproxy.jsonio import Json
from ctxproxy.operations.compare import changes_made, comparison, difference, forks_to_compare
from ctxproxy.operations.pick import origin_of
from ctxproxy.reports import listings
from ctxproxy.reports.bloat import Bloat, brought_up_to_date
from ctxproxy.reports.branches import all_turns_json
from ctxproxy.reports.context import context_json
from ctxproxy.reports.diffs import changes_named
from ctxproxy.reports.search import search
from ctxproxy.web.asking import Asked
from ctxproxy.workspace import Change, display, summarize, unified_diff, without_ignored


def listing(asked: Asked) -> object:
    return [listings.session_json(asked.app, session) for session in asked.page(_in_scope(asked))]


def alerts(asked: Asked) -> object:
    workspace = asked.session.workspace if asked.text("session") else asked.site.workspace
    raised = asked.page(asked.app.store.alerts.of(workspace))
    return [listings.alert_json(asked.app.store, each) for each in brought_up_to_date(asked.app, raised)]


def found(asked: Asked) -> list[Json]:
    sessions = [asked.session] if asked.text("session") else _in_scope(asked)
    return search(asked.app, asked.required("q"), sessions, asked.number("limit", 50, least=1))


def timeline(asked: Asked) -> object:
    return asked.site.head_start.timeline(asked.session)


def log(asked: Asked) -> object:
    if asked.flag("all"):
        return asked.page(all_turns_json(asked.app, asked.session))
    turns = turns_of(asked.app.store.nodes.path(asked.session.head))
    pairs = list(zip(turns, [None, *turns], strict=False))[::-1]
    return [listings.turn_json(asked.app, turn, before) for turn, before in asked.page(pairs)]


def frames(asked: Asked) -> object:
    steps = [node for node in asked.app.store.nodes.path(asked.session.head) if node.kind == "main"]
    return listings.frames_json(asked.app, asked.page(steps), {step.id for step in steps})


def operations(asked: Asked) -> object:
    return [listings.operation_json(each) for each in asked.app.store.rules.operations(asked.session.id)]


def bloat(asked: Asked) -> object:
    weighed = Bloat(asked.app, asked.session)
    return [weighed.to_json(finding) for finding in asked.page(weighed.findings)]


def context(asked: Asked) -> object:
    return context_json(asked.app, asked.session, asked.text("ref"))


def compare(asked: Asked) -> list[Json]:
    return comparison(asked.app, forks_to_compare(asked.app, asked.session))


def diff(asked: Asked) -> Json | list[Json]:
    return _files_or_patch(asked, changes_named(asked.app, asked.session, asked.required("ref"), asked.text("to")))


def fork_diff(asked: Asked) -> Json | list[Json]:
    """What a fork changed, or how another differs from it."""
    fork = asked.session
    origin_of(asked.app, fork)
    if other := asked.text("to"):
        return _files_or_patch(asked, difference(asked.app, fork, asked.session_named(other)))
    return _files_or_patch(asked, changes_made(asked.app, fork))


def _files_or_patch(asked: Asked, changes: Sequence[Change]) -> Json | list[Json]:
    if (path := asked.text("path")) is None:
        return [asdict(summary) for summary in summarize(asked.app.files, without_ignored(changes))]
    return asked.text_page(unified_diff(asked.app.files, [each for each in changes if display(each.path) == path]))


def _in_scope(asked: Asked) -> list[Session]:
    return asked.app.store.sessions.recent(None if asked.flag("all") else asked.site.workspace)
