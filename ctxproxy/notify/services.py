"""Desktop, Slack, webhooks and whatever else apprise has a URL for."""

import logging
import re
import threading
from typing import TYPE_CHECKING, Any

from ctxproxy.errors import CtxproxyError
from ctxproxy.notify.channel import Channel, title_of
from ctxproxy.project import Alert

if TYPE_CHECKING:
    from ctxproxy.sharing.outgoing import Outgoing

_LOADING = threading.Lock()
"""apprise loads its plug-ins at the first URL, into one registry."""


class Service(Channel):
    outgoing: "Outgoing"

    def __init__(self, url: str, number: int, outgoing: "Outgoing") -> None:
        self.outgoing = outgoing
        scheme = re.match(r"(\w{1,20})://", url)
        self.name = f"notify {number} ({scheme[1] if scheme else 'no URL'})"
        self._url = url
        self._apprise: Any = None

    def prepare(self) -> None:
        with _LOADING:
            import apprise

            # Their warnings quote URLs, and in these the URL is the secret.
            for library in ("apprise", "urllib3"):
                logger = logging.getLogger(library)
                logger.propagate, logger.handlers = False, [logging.NullHandler()]
            self._apprise = apprise.Apprise(self._url, asset=apprise.AppriseAsset(app_id="ctxproxy", async_mode=False))
        self._require_known_url()
        self.outgoing.prepare()

    def send(self, alert: Alert) -> None:
        self._require_known_url()
        title = title_of(alert.workspace)
        if not self._apprise.notify(alert.message, title, notify_type="warning", body_format="text"):
            raise CtxproxyError("The service could not be reached, or refused the message. Check its URL.")

    def _require_known_url(self) -> None:
        if not self._apprise:
            raise CtxproxyError(
                "apprise cannot use this URL: it is mistyped, or its service needs a package that is not installed."
            )
