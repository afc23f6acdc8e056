"""The one door: commands, chat, the page, Telegram and the Python API all go through it."""

from ctxproxy.operations.evict import Evict
from ctxproxy.operations.fork import Fork, ForkPlan
from ctxproxy.operations.fork_making import NewFork, program_of
from ctxproxy.operations.mark import Mark, MarkPlan
from ctxproxy.operations.pick import Pick
from ctxproxy.operations.planning.plans import ViewPlan
from ctxproxy.operations.replay import Replay, ReplayPlan
from ctxproxy.operations.request import FileConflicts, Line, Plan, Request, SeveralSessions, StalePlan
from ctxproxy.operations.rewind import Rewind
from ctxproxy.operations.rm import Remove, RemovePlan
from ctxproxy.operations.trim import Trim
from ctxproxy.operations.undo import Redo, Undo
from ctxproxy.project.acting import Acting
from ctxproxy.project.alerting import Alerting
from ctxproxy.project.chatting import Chatting
from ctxproxy.project.comparing import Comparing
from ctxproxy.project.keeping import Keeping
from ctxproxy.project.page import Page
from ctxproxy.project.questioning import Questioning
from ctxproxy.project.reading import Reading
from ctxproxy.project.steps import Steps
from ctxproxy.store import Alert

__all__ = [
    "Alert",
    "Evict",
    "FileConflicts",
    "Fork",
    "ForkPlan",
    "Line",
    "Mark",
    "MarkPlan",
    "NewFork",
    "Pick",
    "Plan",
    "Project",
    "Redo",
    "Remove",
    "RemovePlan",
    "Replay",
    "ReplayPlan",
    "Request",
    "Rewind",
    "SeveralSessions",
    "StalePlan",
    "Trim",
    "Undo",
    "ViewPlan",
    "program_of",
]


class Project(Reading, Steps, Questioning, Chatting, Comparing, Acting, Keeping, Page, Alerting):
    """One workspace."""
