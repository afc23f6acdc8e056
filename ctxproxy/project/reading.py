"""Questions about what is recorded."""

from ctxproxy.project.base import Part


class Reading(Part):
    pass
