import subprocess
from contextlib import suppress

import httpx
import pytest

from tests.support.installing import installed_apart
from tests.support.netns import network_is_private
from tests.support.project import eventually

pytestmark = [pytest.mark.install, pytest.mark.timeout(1200)]
# Phoenix does not start with the OpenTelemetry packages that a resolver would choose by itself.
PACKAGES = ("arize-phoenix==20.24.0", "opentelemetry-instrumentation==0.64b0", "opentelemetry-sdk==1.43.0")
URL = "http://127.0.0.1:6006"


def get(path):
    with suppress(httpx.TransportError):
        response = httpx.get(URL + path, timeout=30, trust_env=False)
        return response if response.is_success else None


@pytest.fixture
def phoenix(tmp_path):
    if not network_is_private():
        pytest.skip("Phoenix listens on every interface, so it runs only in a private network")
    commands = installed_apart(tmp_path / "phoenix", *PACKAGES)
    env = {
        "HOME": str(tmp_path),
        "PHOENIX_HOST": "127.0.0.1",
        "PHOENIX_TELEMETRY_ENABLED": "false",
        "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
    }
    log = tmp_path / "phoenix.log"
    with (
        log.open("w") as out,
        subprocess.Popen([commands / "phoenix", "serve"], env=env, stdout=out, stderr=out) as run,
    ):
        try:
            eventually(lambda: run.poll() is not None or get("/healthz"), 800)
            assert run.poll() is None, log.read_text()
            yield
        finally:
            run.kill()


def test_phoenix_reads_the_spans_as_model_calls(phoenix, live, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", URL)
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", "true")
    live.writing_turns(live.start(), "a", "b")
    frames = live.json("frames")

    def arrived():
        found = (response := get("/v1/projects/default/spans")) and response.json()["data"]
        return found if found and len(found) == len(frames) else None

    spans = sorted(eventually(arrived, 120), key=lambda span: span["start_time"])
    assert {span["span_kind"] for span in spans} == {"LLM"}
    assert [span["attributes"]["llm.token_count.prompt"] for span in spans] == [each["input_tokens"] for each in frames]
    assert spans[1]["parent_id"] == spans[0]["context"]["span_id"]
    assert "Write a." in [value for name, value in spans[0]["attributes"].items() if name.startswith("llm.input_mess")]
    assert [each["session_id"] for each in get("/v1/projects/default/sessions").json()["data"]] == [
        frames[0]["session"]
    ]
