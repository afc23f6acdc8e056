"""One call on its way through the proxy: placed, spliced, snapshotted and stored."""

from ctxproxy.recording.call import Call, Client, HistoryUnknown, Verdict
from ctxproxy.recording.recording import Recording

__all__ = ["Call", "Client", "HistoryUnknown", "Recording", "Verdict"]
