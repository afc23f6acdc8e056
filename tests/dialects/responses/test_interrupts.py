"""A response that the client stops over its WebSocket."""

import pytest

from ctxproxy.dialects import recognise
from ctxproxy.jsonio import dumps, loads
from tests.dialects.rewriting.call_streams import ARGUMENTS, CALL, RESPONSE, RESPONSE_EVENTS, SENTENCE
from tests.dialects.rewriting.kit import mapped, relocate

RESPONSES, SOCKET = recognise("WS", "/v1/responses")
ACCEPTED = {"type": "response.interrupt.accepted", "response_id": "resp_1"}
TOO_LATE = {"type": "response.interrupt.failed", "response_id": "resp_1", "error": {"message": "It has ended."}}
IN_THE_TEXT, IN_THE_CALL = 4, 10


def interrupted(after, output, reason="interrupted"):
    stopped = {**RESPONSE, "status": "incomplete", "incomplete_details": {"reason": reason}, "output": output}
    return [*RESPONSE_EVENTS[:after], ACCEPTED, {"type": "response.incomplete", "response": stopped}]


def fold(events):
    return RESPONSES.fold(SOCKET, 200, b"\n".join(map(dumps, events)))


@pytest.mark.parametrize(
    ("events", "finished"),
    [
        (interrupted(IN_THE_TEXT, []), []),
        (interrupted(IN_THE_CALL, [SENTENCE]), [SENTENCE]),
        (interrupted(IN_THE_CALL, []), [SENTENCE]),
        (interrupted(IN_THE_CALL, [], reason=None), [SENTENCE]),
    ],
)
def test_the_next_request_continues_from_the_finished_items(events, finished):
    answer = fold(events)
    assert (answer.complete, answer.id, answer.error) == (False, "resp_1", None)
    assert RESPONSES.answer_items(answer.body) == finished
    first, second = ({"role": "user", "content": text} for text in ("go", "stop"))
    whole = RESPONSES.expand({"previous_response_id": "resp_1", "input": [second]}, {"input": [first]}, answer.body)
    assert whole == {"input": [first, *finished, second]}


def test_only_the_incomplete_response_ends_the_exchange():
    events = [TOO_LATE, *interrupted(IN_THE_CALL, [SENTENCE])]
    assert [event for event in events if RESPONSES.is_final(dumps(event))] == events[-1:]


@pytest.mark.parametrize("position", [0, IN_THE_CALL, len(RESPONSE_EVENTS)])
def test_an_interrupt_that_came_too_late_harms_no_response(position):
    events = [*RESPONSE_EVENTS[:position], TOO_LATE, *RESPONSE_EVENTS[position:]]
    answer = fold(events)
    assert answer.complete and RESPONSES.answer_items(answer.body) == [SENTENCE, CALL]
    rewriter = RESPONSES.call_rewriter(SOCKET, {}, relocate)
    sent = [loads(message) for event in events for message in rewriter.message(dumps(event))]
    deltas = "".join(event["delta"] for event in sent if event["type"].endswith("arguments.delta"))
    assert loads(deltas) == mapped(ARGUMENTS, relocate)


def test_nothing_is_held_back_past_an_interrupt():
    events, rewriter = interrupted(IN_THE_CALL, [SENTENCE]), RESPONSES.call_rewriter(SOCKET, {}, str)
    assert [loads(message) for event in events for message in rewriter.message(dumps(event))] == events


def test_an_answer_that_ran_out_of_tokens_is_still_complete():
    assert fold([event for event in interrupted(IN_THE_CALL, [], "max_output_tokens") if event != ACCEPTED]).complete


def test_an_interrupt_is_no_request():
    assert RESPONSES.items({"type": "response.interrupt", "response_id": "resp_1"}) is None
