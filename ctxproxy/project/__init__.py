"""The one door: commands, chat, the page, Telegram and the Python API all go through it.

A front end imports each request from its own file in `operations/`, so that a command loads only the one it needs.
"""

from ctxproxy.project.acting import Acting
from ctxproxy.project.alerting import Alerting
from ctxproxy.project.chatting import Chatting
from ctxproxy.project.comparing import Comparing
from ctxproxy.project.keeping import Keeping
from ctxproxy.project.page import Page
from ctxproxy.project.popping import Popping
from ctxproxy.project.questioning import Questioning
from ctxproxy.project.reading import Reading
from ctxproxy.project.steps import Steps
from ctxproxy.store import Alert

__all__ = ["Alert", "Project"]


class Project(Reading, Steps, Questioning, Chatting, Comparing, Acting, Keeping, Page, Alerting, Popping):
    """One workspace."""
