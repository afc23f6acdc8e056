"""A frame's snapshot, which ends the time of the tools before it and begins that of its own."""

import threading
from collections.abc import Sequence
from contextlib import suppress

from ctxproxy.authorship.attribution import share_of, working_owners
from ctxproxy.authorship.observing import observe
from ctxproxy.dialects import Block
from ctxproxy.errors import CtxproxyError
from ctxproxy.history.model import Session
from ctxproxy.operations.planning.plans import restore_files
from ctxproxy.recording import running_tools
from ctxproxy.recording.admission import Admission
from ctxproxy.recording.running_tools import RunningTools
from ctxproxy.state.app import App
from ctxproxy.store.tables.spans import Running
from ctxproxy.text import wording
from ctxproxy.workspace import Change, NotSnapshotted, display, plan_take_back


class FrameSnapshot:
    def __init__(self, app: App, admission: Admission, peer: tuple[str, int] | None) -> None:
        self.app, self.admission, self._peer = app, admission, peer
        self.tools = RunningTools(app, admission.node, admission.frame.proxy)
        self.workspace = admission.node.workspace
        self.missing: str | None = None
        """Why the frame has none."""
        self._is_attached = False
        self._lock = threading.Lock()

    def take(self) -> None:
        """At the request. It closes the span of the step whose results have arrived."""
        frame = self.admission.frame
        try:
            seen = observe(self.app, self.workspace)
            if self._peer:
                self.tools.find_agent(self._peer)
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
            self.tools.response_passes()
            self.tools.start()

    def response_ends(self, calls: Sequence[Block]) -> None:
        """Call it in the transaction that stores the response."""
        self.tools.response_ends(calls)
        if not calls and self.admission.node.kind == "main":
            running_tools.end_turn(self.app, self.admission.node)

    def _end_earlier_tools(self) -> list[Running]:
        node, additions, spans = self.admission.node, self.admission.additions, self.app.store.spans
        assert additions
        previous = self.admission.placement.previous
        results = [each for each in additions.fresh if each.block.kind == "result"]
        delivered = {each.owner for each in results}
        was_interrupted = additions.has_prompt and (node.step == 1 or node.kind == "local")
        ended = []
        for running in spans.running(self.workspace):
            is_ours = running.session == node.session and running.frame != node.id
            by_thread = (
                running.frame == running.step if node.origin is None else previous and running.frame == previous.id
            )
            # Esc also ends the subagents that the step was waiting for.
            if is_ours and (by_thread or (was_interrupted and node.origin is None and running.step in delivered)):
                was_answered = running.frame in delivered or bool(previous and previous.kind == "summary")
                has_ended = was_answered and not was_interrupted
                own = [each.block for each in results if each.owner == running.frame]
                running_tools.stop(self.app, running, own if has_ended else None)
                ended += [running] * has_ended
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
                changes += share_of(app, span, [*late, *working_owners(app, span)], late.__contains__)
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
