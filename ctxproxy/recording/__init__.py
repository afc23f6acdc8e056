"""The steps of recording a call. Each blocks, so `proxy/recorder.py` runs them in threads."""

from ctxproxy.recording.call import Call, Client, HistoryUnknown, Response, Verdict

__all__ = ["Call", "Client", "HistoryUnknown", "Response", "Verdict"]
