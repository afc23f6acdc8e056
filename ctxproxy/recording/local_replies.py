"""Calls that the proxy answers by itself: chat commands, and calls that only continue a rewound step."""

import secrets

from ctxproxy import chat
from ctxproxy.dialects import Answer, Reply
from ctxproxy.lookup.sizes import size_after
from ctxproxy.project import Project
from ctxproxy.recording import snapshots
from ctxproxy.recording.admission import Admission
from ctxproxy.recording.responses import store_answer
from ctxproxy.recording.running_tools import RunningTools
from ctxproxy.state.app import App
from ctxproxy.text import wording

STOPPED = "ctxproxy stopped this turn: the step that it continues was rewound. Type your next prompt to carry on."


def answer_locally(app: App, admission: Admission) -> Reply:
    """Takes the frame's snapshot, makes the reply and stores it."""
    call, arrival, session = admission.call, admission.arrival, admission.session
    text, size, tools = arrival.profile.side_answer(), 0, None
    if session and admission.takes_snapshot:
        tools = RunningTools(app, admission.node, call.proxy)
        snapshots.attach(app, admission, snapshots.take(app, admission, tools))
        project = Project(app, session.workspace)
        text = chat.answer(project, session, admission.node, admission.command) if admission.command else STOPPED
        session = app.store.sessions.get(session.id)
        size = size_after(app.store, session, session.head) or 0
    reply = call.dialect.reply(
        call.endpoint,
        arrival.request.body,
        wording.harmless(text),
        reply_id=f"ctxproxy{secrets.token_hex(8)}",
        context_tokens=size,
    )
    content = b"\n".join(reply.messages) or reply.content
    folded = call.dialect.fold(call.endpoint, reply.status, content)
    with app.store.transaction():
        # Without usage: the size in the reply is for the agent's meter, and no tokens were spent.
        store_answer(app.store, admission, 200, Answer(folded.body, complete=True, id=folded.id), tools=tools)
    return reply
