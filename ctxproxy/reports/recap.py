"""Where a conversation stands, for a person whose agent's screen does not show it."""

from ctxproxy.history.model import Session
from ctxproxy.history.refs import turns_of
from ctxproxy.store import Store
from ctxproxy.text import wording

_TURNS, _WIDTH = 3, 68


def recap(store: Store, session: Session) -> list[str]:
    turns = turns_of(store.nodes.path(session.head))
    if not turns:
        return ["The conversation is empty."]
    ending = ", ending with" if len(turns) > _TURNS else ""
    lines = [f"The model has {wording.counted(len(turns), 'turn')}{ending}:"]
    lines += [f"  {turn.number}. {wording.one_line(turn.prompt, _WIDTH)}" for turn in turns[-_TURNS:]]
    frame = store.frames.find(turns[-1].steps[-1].id)
    answer = " ".join(each.text for each in store.frames.answer_blocks(frame) if each.kind == "text") if frame else ""
    if answer.strip():
        lines.append(f"Its last answer: {wording.one_line(answer, 3 * _WIDTH)}")
    return [wording.harmless(line) for line in lines]
