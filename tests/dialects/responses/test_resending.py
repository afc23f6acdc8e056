"""The errors that make an agent send a history that the server holds."""

import anthropic
import httpx
import openai
import pytest

from ctxproxy.dialects import recognise
from ctxproxy.jsonio import loads
from tests.dialects.responses.test_replies import Proxy, messages, responses


class Forgetful(Proxy):
    def answer(self, request):
        self.calls += 1
        reply = resend_request(request.method, request.url.path)
        return httpx.Response(reply.status, headers=reply.headers, content=reply.content)


def resend_request(method, path):
    dialect, endpoint = recognise(method, path)
    return dialect.resend_request(endpoint)


def test_a_thread_is_not_found():
    proxy = Forgetful()
    with pytest.raises(anthropic.BadRequestError) as raised:
        messages(proxy.anthropic(), stream=True)
    assert (raised.value.body["error"]["details"], proxy.calls) == ({"error_code": "thread_not_found"}, 1)


def test_a_previous_response_is_not_found():
    proxy = Forgetful()
    with pytest.raises(openai.BadRequestError) as raised:
        responses(proxy.openai(), stream=True)
    assert (raised.value.code, proxy.calls) == ("previous_response_not_found", 1)


def test_a_websocket_is_told_in_one_message():
    [event] = map(loads, resend_request("WS", "/v1/responses").messages)
    assert (event["type"], event["status"], event["error"]["code"]) == ("error", 400, "previous_response_not_found")


@pytest.mark.parametrize("path", ["/v1/chat/completions", "/v1beta/models/m:generateContent"])
def test_other_apis_have_no_such_error(path):
    assert resend_request("POST", path) is None
