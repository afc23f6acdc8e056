"""Planning an operation, and carrying it out."""

from ctxproxy.project.base import Part


class Acting(Part):
    pass
