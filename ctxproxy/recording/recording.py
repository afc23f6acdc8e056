"""The stages of recording one call. Each blocks, so the proxy runs them in threads."""

import secrets
from collections.abc import Callable
from functools import cached_property

from ctxproxy import chat, jsonio
from ctxproxy.context import sizes
from ctxproxy.context.findings import may_join_others
from ctxproxy.context.sizes import Output
from ctxproxy.dialects import Answer, Block, CallRewriter, Reply
from ctxproxy.history.anchors import said_keys
from ctxproxy.lookup.sizes import size_after
from ctxproxy.network import redaction
from ctxproxy.recording import notices, shortcuts
from ctxproxy.recording.admission import admit
from ctxproxy.recording.call import Call, Verdict
from ctxproxy.recording.parsing import Parsed
from ctxproxy.recording.relocation import relocation
from ctxproxy.recording.shortcuts import Recipe, Shortcut
from ctxproxy.recording.snapshots import FrameSnapshot
from ctxproxy.reports.bloat import raise_bloat_alerts
from ctxproxy.reports.listings import save_summaries
from ctxproxy.state.app import App
from ctxproxy.store.answers import answer_columns, said_in
from ctxproxy.text import wording

_SHORTEST_REAL_KEY = 20
"""A shorter one may be a dummy such as "lm-studio", which the model can say in earnest."""
STOPPED = "ctxproxy stopped this turn: the step that it continues was rewound. Type your next prompt to carry on."


class Recording:
    def __init__(self, app: App, call: Call, parsed: Parsed, recipe: Recipe | None = None) -> None:
        """Places the call and stores its request."""
        self.app, self.call, self._parsed = app, call, parsed
        self.admission = admission = admit(app, call, parsed, recipe)
        self.node, self.frame = admission.node, admission.frame
        takes_snapshot = admission.arrival.identity.kind in ("main", "subagent") and self.node.session is not None
        self.snapshot = FrameSnapshot(app, admission, call.peer) if takes_snapshot else None
        self._outputs: list[Output] = []

    @property
    def ends_turn(self) -> bool:
        return self.node.kind == "main" and not self.frame.tool_calls and self.frame.snapshot is not None

    def verdict(self) -> Verdict:
        """Where the proxy answers by itself, this does all the remaining stages."""
        if self.node.kind == "local":
            return Verdict(reply=self._answer_locally())
        body = None if self.admission.upstream is None else jsonio.dumps(self.admission.upstream)
        return Verdict(body, rewriter=self._rewriter())

    @cached_property
    def _relocate(self) -> Callable[[str], str] | None:
        session = self.admission.session
        return relocation(self.app, session, self.node) if session else None

    def _rewriter(self) -> CallRewriter | None:
        if (relocate := self._relocate) is None:
            return None

        def rewrite(text: str) -> str:
            changed = relocate(text)
            self.frame.relocated |= changed != text
            return changed

        return self.call.dialect.call_rewriter(self.call.endpoint, self.admission.arrival.request.body, rewrite)

    def shortcut(self) -> Shortcut | None:
        """For the next call of this conversation. For a chained call, ask once its response is stored."""
        admission, session = self.admission, self.admission.session
        if self.node.kind not in ("main", "subagent") or not (
            session and self.app.store.markers.is_set(session.workspace)
        ):
            return None
        if self._relocate:
            return None
        request, cues = admission.arrival.request, (*admission.arrival.profile.scrub_cues, chat.CUE)
        if not admission.is_chained:
            upstream, growth = (
                admission.upstream or request.body,
                admission.additions.growth if admission.additions else 0,
            )
            return shortcuts.for_whole(self._parsed, upstream, growth, admission.stamp, cues)
        response_id = self.frame.response_id if self.node.outcome == "complete" else None
        return shortcuts.for_chained(response_id, admission.stamp, cues) if response_id else None

    def take_snapshot(self) -> None:
        if self.snapshot:
            self.snapshot.take()

    def weigh_request(self) -> None:
        notices.check_request(self.app, self.admission)
        if self.node.kind == "main" and self.admission.additions:
            self._outputs = self.admission.additions.outputs()
            with self.app.store.transaction():
                for output in self._outputs:
                    self.app.store.outputs.add(output)

    def raise_bloat_alerts(self) -> None:
        threshold = self.app.settings.bloat_tokens
        could_matter = any(may_join_others(each) or each.tokens > threshold for each in self._outputs)
        if could_matter and self.node.session:
            raise_bloat_alerts(self.app, self.node.session, {(each.step, each.key) for each in self._outputs})

    def fold(self, status: int, content_type: str, content: bytes) -> Answer:
        content = redaction.without_credentials(content, self.call.url, self.call.headers, shortest=_SHORTEST_REAL_KEY)
        answer = self.call.dialect.fold(self.call.endpoint, status, content_type, content)
        if not answer.complete:
            blanked = redaction.without_credentials(content, self.call.url, self.call.headers)
            if blanked != content:
                return self.call.dialect.fold(self.call.endpoint, status, content_type, blanked)
        return answer

    def finish(self, status: int | None, answer: Answer | None, error: str | None = None) -> None:
        """Stores the response. May be called again if more of it arrives."""
        store, answer = self.app.store, answer or Answer(None, complete=False)
        said = said_in(self.call.dialect, answer)
        with store.transaction():
            store.frames.update(
                self.frame,
                response=None if answer.body is None else store.contents.put(answer.body),
                response_id=answer.id,
                model=self.frame.model or answer.model,
                relocated=self.frame.relocated,
                no_snapshot=self.snapshot.missing if self.snapshot else None,
                **answer_columns(status, answer, said, error),
            )
            store.nodes.update(self.node, said=said_keys(said), outcome="complete" if answer.complete else "failed")
            if self.snapshot:
                closing = self.admission.arrival.profile.closing_tools
                self.snapshot.response_ends([each for each in said if each.kind == "call" and each.name not in closing])
            for output in self._measured():
                store.outputs.replace(output)
        if answer.complete and self.node.session == self.call.client.session and self.node.kind == "main":
            self.call.client.session = None

    def review(self) -> None:
        """After the response, with nobody waiting."""
        self.raise_bloat_alerts()
        notices.check_response(self.app, self.admission)
        for listener in self.app.frame_listeners:
            listener(self.node)
        if self.ends_turn:
            save_summaries(self.app, self.node)

    def _measured(self) -> list[Output]:
        """The growth since the step before, less that step's answer, is what the new inputs weigh."""
        additions, node = self.admission.additions, self.node
        before = self.app.store.frames.find(node.parent) if self._outputs and node.parent == node.sent_parent else None
        if not additions or not before or not before.context_tokens or not self.frame.context_tokens:
            return []
        if before.model != self.frame.model or self.app.store.rules.changed_since(
            additions.session.id, self.app.store.nodes.get(before.id).seq
        ):
            return []
        if before.setup != self.frame.setup:
            return []
        answer = [each.block for each in additions.fresh if each.block.role == "assistant"]
        growth = self.frame.context_tokens - before.context_tokens - _weight(answer, before.answer_tokens)
        return sizes.measured(self._outputs, growth, additions.estimated_input())

    def _answer_locally(self) -> Reply:
        admission, dialect, session = self.admission, self.call.dialect, self.admission.session
        text, size = admission.arrival.profile.side_answer(), 0
        if session and not admission.arrival.is_aside:
            self.take_snapshot()
            text = chat.answer(self.app, session, self.node, admission.command) if admission.command else STOPPED
            session = self.app.store.sessions.get(session.id)
            size = size_after(self.app.store, session, session.head) or 0
        body = admission.arrival.request.body
        text = wording.harmless(text)
        reply = dialect.reply(
            self.call.endpoint, body, text, reply_id=f"ctxproxy{secrets.token_hex(8)}", context_tokens=size
        )
        content = b"\n".join(reply.messages) or reply.content
        folded = dialect.fold(self.call.endpoint, reply.status, reply.headers.get("content-type", ""), content)
        # The size in the reply is for the agent's meter. No tokens were spent.
        self.finish(200, Answer(folded.body, complete=True, id=folded.id))
        return reply


def _weight(answer: list[Block], reported: int | None) -> int:
    """Reported output includes reasoning, which counts only if the agent sent it back."""
    estimate = sum(map(sizes.estimate, answer))
    if reported is None:
        return estimate
    return reported if any(block.kind == "thinking" for block in answer) else min(reported, 2 * estimate)
