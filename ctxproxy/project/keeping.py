"""Export, import and upkeep."""

from ctxproxy.project.base import Part


class Keeping(Part):
    pass
