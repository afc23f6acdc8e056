"""Anthropic's models by way of Vertex and Bedrock."""

import pytest

from tests.support.served import everything_in

VERTEX = "https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5/publishers/anthropic/models"
BEDROCK = "https://bedrock-runtime.us-east-1.amazonaws.com/model/us.anthropic.claude-sonnet-4-5-v1%3A0"
SIGNED = {
    "authorization": "AWS4-HMAC-SHA256 Credential=AKIAMADEUP0000/20260101/us-east-1/bedrock/aws4_request, Signature=00",
    "x-amz-security-token": "made-up-session-token",
}


def post(desk, url, *texts, headers=None):
    version = "vertex-2023-10-16" if url.startswith(VERTEX) else "bedrock-2023-05-31"
    messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]
    body = {"anthropic_version": version, "max_tokens": 64, "messages": messages}
    streams = {"stream": True} if url.endswith(":streamRawPredict") else {}
    return desk.http.post(url, json=body | streams, headers=headers).raise_for_status()


@pytest.mark.parametrize(
    "url",
    [
        f"{VERTEX}/claude-sonnet-4-5@20250929:rawPredict",
        f"{VERTEX}/claude-sonnet-4-5@20250929:streamRawPredict",
        f"{BEDROCK}/invoke",
        f"{BEDROCK}/invoke-with-response-stream",
    ],
)
def test_calls_are_recorded_and_rewound(desk, url):
    post(desk, url, "One.")
    post(desk, url, "One.", "Done: One.", "Two.")
    frames = desk.json("frames")
    assert [(frame["ref"], frame["complete"]) for frame in frames] == [("1.1", True), ("2.1", True)]
    assert "claude-sonnet-4-5" in frames[0]["model"] and frames[0]["input_tokens"]
    desk.ctx("rewind", "2", "--yes")
    post(desk, url, "One.", "Done: One.", "Two.", "Done: Two.", "Three.")
    assert "Three." in desk.model.last.text and "Two." not in desk.model.last.text


def test_a_signed_call_is_recorded_and_its_rewind_refused_up_front(desk):
    url = f"{BEDROCK}/invoke-with-response-stream"
    post(desk, url, "One.", headers=SIGNED)
    post(desk, url, "One.", "Done: One.", "Two.", headers=SIGNED)
    assert desk.prompts() == ["One.", "Two."]
    assert "SigV4" in desk.ctx("rewind", "2", "--yes", status=1).stderr
    sent = post(desk, url, "One.", "Done: One.", "Two.", "Done: Two.", "Three.", headers=SIGNED).request
    assert desk.model.last.raw == sent.content
    stored = everything_in(desk.state)
    assert b"AKIAMADEUP" not in stored and b"made-up-session-token" not in stored
