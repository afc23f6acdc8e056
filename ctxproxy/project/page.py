"""The reports that only the web page draws."""

from ctxproxy.project.base import Part


class Page(Part):
    pass
