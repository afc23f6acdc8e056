"""Where the command line differs from typer's: its help, and `--guard` with no number."""

import re
from typing import Any

from typer.core import TyperCommand, TyperGroup

_GUARD_VALUE = re.compile(r"\d[\d,._]*([km]b?)?|on|off", re.IGNORECASE)
"""Any other word after `--guard` is the agent's command."""


class Group(TyperGroup):
    def get_help(self, ctx: Any) -> str:
        from ctxproxy.cli.help_pages import front_page

        return front_page(self, ctx)


class Command(TyperCommand):
    def get_help(self, ctx: Any) -> str:
        from ctxproxy.cli.help_pages import command_page

        return command_page(self, ctx)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        from ctxproxy.cli.help_pages import usage_pieces

        return usage_pieces(self)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        return super().parse_args(ctx, self._with_guard_size(list(args), ctx.allow_interspersed_args))

    def _with_guard_size(self, words: list[str], goes_past_arguments: bool) -> list[str]:
        """The words of the agent's own command, and the values of other options, are left as they are."""
        options = [each for each in self.params if each.param_type_name == "option"]
        take_a_value = {name for each in options if not getattr(each, "is_flag", False) for name in each.opts}
        at = 0
        while at < len(words) and words[at] != "--" and (goes_past_arguments or words[at].startswith("-")):
            if words[at] == "--guard" and not _GUARD_VALUE.fullmatch("".join(words[at + 1 : at + 2])):
                words[at] = "--guard=on"
            at += 2 if words[at] in take_a_value else 1
        return words
