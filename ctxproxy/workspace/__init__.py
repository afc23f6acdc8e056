"""Snapshots of a folder, the differences between them, and restores that lose nothing."""

from ctxproxy.workspace.git import find_root, git_head
from ctxproxy.workspace.model import (
    Change,
    Entry,
    FolderChanged,
    Limits,
    MissingData,
    NotSnapshotted,
    display,
    is_ignored,
    is_within,
    squash,
)
from ctxproxy.workspace.restoring.checkout import checkout, ignore_too
from ctxproxy.workspace.restoring.merge import Sides
from ctxproxy.workspace.restoring.plan import plan_exact, plan_take_back
from ctxproxy.workspace.restoring.plan_model import Choices, Conflict, Left, RestorePlan
from ctxproxy.workspace.restoring.restore import needs_recovery, recover, restore
from ctxproxy.workspace.snapshots.folder import Folder
from ctxproxy.workspace.storage.store import FileStore
from ctxproxy.workspace.summary import FileSummary, summarize, unified_diff, without_ignored

__all__ = [
    "Change",
    "Choices",
    "Conflict",
    "Entry",
    "FileStore",
    "FileSummary",
    "Folder",
    "FolderChanged",
    "Left",
    "Limits",
    "MissingData",
    "NotSnapshotted",
    "RestorePlan",
    "Sides",
    "checkout",
    "display",
    "find_root",
    "git_head",
    "ignore_too",
    "is_ignored",
    "is_within",
    "needs_recovery",
    "plan_exact",
    "plan_take_back",
    "recover",
    "restore",
    "squash",
    "summarize",
    "unified_diff",
    "without_ignored",
]
