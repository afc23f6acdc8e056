"""A frame's snapshot, and the bookkeeping of whose tools are running."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress

from ctxproxy.actions import wording
from ctxproxy.actions.app import App
from ctxproxy.actions.attribution import share_of, working_owners
from ctxproxy.actions.observing import observe
from ctxproxy.actions.plans import restore_files
from ctxproxy.actions.recording.admission import Admission
from ctxproxy.dialects import Block
from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Session
from ctxproxy.store.spans import Running
from ctxproxy.workspace import Change, NotSnapshotted, display, plan_take_back


class FrameSnapshot:
    def __init__(self, app: App, admission: Admission, peer: tuple[str, int] | None) -> None:
        self.app, self.admission, self._peer = app, admission, peer
        self.workspace = admission.node.workspace
        self.missing: str | None = None
        """Why the frame has none."""
        self._is_attached = False
        self._has_started = False
        self._lock = threading.Lock()

    def take(self) -> None:
        """At the request. It closes the span of the step whose results have arrived."""
        frame = self.admission.frame
        try:
            seen = observe(self.app, self.workspace)
        except (CtxproxyError, OSError) as error:
            self.give_up(str(error))
            return
        finally:
            ended = self._end_earlier_tools()
        with self._lock:
            if self.missing is None:
                self.app.store.frames.update(frame, snapshot=seen.tree, mark=seen.mark, git_head=seen.git_head)
                self._is_attached = True
        if self.admission.node.kind == "local" and not self.admission.command and self.admission.session:
            self._take_back_late_changes(self.admission.session, ended)

    def give_up(self, reason: str) -> None:
        """A late snapshot is never attached: the response's tools may have run by then."""
        with self._lock:
            if self._is_attached or self.missing:
                return
            self.missing = reason
        message = f"{reason} The conversation is still recorded."
        self.app.alert(
            "snapshot",
            f"{self.admission.node.client}:{self.workspace}:{reason[:30]}",
            self.workspace,
            message,
            self.admission.node,
        )

    @property
    def needs_second_look(self) -> bool:
        """Whether the watcher has seen a change since the snapshot. It answers at once."""
        return self._is_attached and self.app.folder(self.workspace).has_news

    def response_starts(self, late: str | None, may_call_tools: bool) -> None:
        """Agents run tools before a response ends. What has changed until now is the person's."""
        if late:
            self.give_up(late)
        if may_call_tools and self.needs_second_look:
            with suppress(NotSnapshotted):
                observe(self.app, self.workspace)
        if may_call_tools:
            self.start_tools()

    def start_tools(self) -> None:
        node = self.admission.node
        assert node.session
        with self.app.store.transaction():
            if not self._has_started:
                self._has_started = True
                running = Running(
                    node.id, node.origin or node.id, node.session, self.workspace, node.client, time.time()
                )
                self.app.store.spans.start(running)

    def response_ends(self, calls: Sequence[Block]) -> None:
        """Call it in the transaction that stores the response."""
        if calls:
            self.start_tools()
        else:
            self._has_started = True
            self.app.store.spans.stop(self.admission.node.id)

    def _end_earlier_tools(self) -> list[Running]:
        node, additions, spans = self.admission.node, self.admission.additions, self.app.store.spans
        assert additions
        previous = self.admission.placement.previous
        delivered = {each.owner for each in additions.fresh if each.block.kind == "result"}
        was_interrupted = additions.has_prompt and (node.step == 1 or node.kind == "local")
        ended = []
        for running in spans.running(self.workspace):
            is_ours = running.session == node.session and running.frame != node.id
            by_thread = (
                running.frame == running.step if node.origin is None else previous and running.frame == previous.id
            )
            # Esc also ends the subagents that the step was waiting for.
            if is_ours and (by_thread or (was_interrupted and node.origin is None and running.step in delivered)):
                spans.stop(running.frame)
                if not was_interrupted and (running.frame in delivered or (previous and previous.kind == "summary")):
                    spans.settle_doubt(running, "interrupted")
                    ended.append(running)
        return ended

    def _take_back_late_changes(self, session: Session, ended: list[Running]) -> None:
        """What a dropped step's tool wrote after the rewind goes too, as part of that rewind."""
        app, store = self.app, self.app.store
        operation = next((each for each in store.rules.operations(session.id) if each.moves), None)
        if operation is None or not operation.details.get("files"):
            return
        frames = {running.frame for running in ended}
        with app.folder(self.workspace).locked():
            now = observe(app, self.workspace).tree
            changes: list[Change] = []
            for span in store.spans.of_steps([running.step for running in ended]):
                late = [each for each in store.spans.owners(span) if each.doubt == "late" and each.frame in frames]
                changes += share_of(app, app.files.diff(span.before, span.after), late, working_owners(app, span))
            plan = plan_take_back(app.folder(self.workspace), now, changes)

            def settle() -> None:
                for running in ended:
                    store.spans.settle_doubt(running, "late")

            if plan.conflicts:
                paths = wording.listed([display(each.path) for each in plan.conflicts])
                message = f"A dropped step's tool wrote after the rewind, and that could not be taken back: {paths}."
                app.alert("restore", self.admission.node.id, self.workspace, message, session=session.id)
            elif plan.edits:
                restore_files(app, session, plan.edits, operation.id, settle)
