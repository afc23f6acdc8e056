"""The one door: commands, chat, the page, Telegram and the Python API all go through it."""

from ctxproxy.operations.request import SeveralSessions
from ctxproxy.project.acting import Acting
from ctxproxy.project.keeping import Keeping
from ctxproxy.project.page import Page
from ctxproxy.project.reading import Reading

__all__ = ["Project", "SeveralSessions"]


class Project(Reading, Acting, Keeping, Page):
    """One workspace."""
