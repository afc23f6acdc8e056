"""The copy of a response, and getting it into the store before the agent has its end."""

from concurrent.futures import Future
from contextlib import suppress

from ctxproxy.network import redaction
from ctxproxy.proxy import limits
from ctxproxy.proxy.service import Service
from ctxproxy.recording import Recording

LAST_CHUNK_WAIT_SECONDS = 1.0


class ResponseCopy:
    def __init__(self, service: Service) -> None:
        self._service = service
        self.status: int | None = None
        self.content_type = ""
        self.received = bytearray()
        self._storing: Future[int | None] | None = None
        """The latest attempt. It gives how many bytes of a complete response are in the store."""

    def store_now(self, recording: Recording, *, if_complete: bool) -> None:
        """Holds up the caller."""
        with suppress(TimeoutError):
            self.store(recording, if_complete=if_complete).result(LAST_CHUNK_WAIT_SECONDS)

    def store(self, recording: Recording, error: str | None = None, *, if_complete: bool = False) -> Future[int | None]:
        if self._storing is None or not self._is_stored():
            self._storing = self._service.threads.submit(
                self._write, recording, bytes(self.received), error, if_complete, self._storing
            )
        return self._storing

    def _is_stored(self) -> bool:
        return self._storing is not None and self._storing.done() and self._storing.result() == len(self.received)

    def _write(
        self,
        recording: Recording,
        content: bytes,
        error: str | None,
        if_complete: bool,
        after: Future[int | None] | None,
    ) -> int | None:
        call = recording.call
        if after and after.result() == len(content):
            return len(content)
        try:
            limits.check_values(content)
            if error:
                error = redaction.without_credentials(error.encode(errors="replace"), call.url, call.headers).decode()
            answer = recording.fold(self.status, self.content_type, content) if self.status else None
            is_complete = answer is not None and answer.complete
            if is_complete or not if_complete:
                recording.finish(self.status, answer, error)
        except Exception as failure:
            self._service.report(call.client.workspace, failure)
            return None
        return len(content) if is_complete else None
