"""The pages of `--help`. Typer's own show Python's types, and run the examples together."""

import inspect
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from ctxproxy.cli import output
from ctxproxy.cli.examples import examples_of
from ctxproxy.text import columns

_WIDEST_PAGE = 100
_WIDEST_TERM = 22
_WIDEST_EXAMPLE = 44


def usage_pieces(command: Any) -> list[str]:
    return ["[OPTIONS]", *map(_as_used, _parameters(command, "argument"))]


def command_page(command: Any, context: Any) -> str:
    arguments = [(each.metavar, each.help) for each in _parameters(command, "argument") if each.help]
    examples = [(line, f"# {does}") for line, does in examples_of(command.name).items()]
    return _page(
        [context.command_path, *usage_pieces(command)],
        command.help,
        _section("Arguments", arguments),
        _section("Options", _options(command, context)),
        _section("Examples", examples, _WIDEST_EXAMPLE),
    )


def front_page(group: Any, context: Any) -> str:
    room = max(map(len, group.commands))
    panels = [
        _section(panel, [(each.name.ljust(room), _paragraphs(each.help)[0]) for each in commands])
        for panel, commands in groupby(group.commands.values(), key=lambda each: each.rich_help_panel)
    ]
    return _page(
        [context.command_path, "COMMAND [ARGS...]"],
        group.help,
        *panels,
        _section("Options", _options(group, context)),
        "`ctxproxy COMMAND --help` has each one's options, and examples.",
    )


def _page(usage: list[str], description: str, *sections: str) -> str:
    paragraphs = ["\n".join(columns.wrapped(each, _width())) for each in _paragraphs(description)]
    return "\n\n".join(filter(None, [f"{output.styled('title', 'Usage:')} {' '.join(usage)}", *paragraphs, *sections]))


def _section(title: str, rows: Sequence[tuple[str, str]], widest: int = _WIDEST_TERM) -> str:
    return "\n".join([output.styled("heading", title), *_two_columns(rows, widest)]) if rows else ""


def _two_columns(rows: Sequence[tuple[str, str]], widest: int) -> Iterator[str]:
    """A term that is too wide has its text on the next line."""
    room = max((len(term) for term, _ in rows if len(term) <= widest), default=0)
    for term, text in rows:
        lines = columns.wrapped(text, max(_width() - room - 4, 20))
        if len(term) > room:
            yield f"  {output.styled('ref', term)}"
        else:
            yield f"  {output.styled('ref', term)}{' ' * (room - len(term))}  {lines.pop(0)}"
        yield from (" " * (room + 4) + line for line in lines)


def _options(command: Any, context: Any) -> list[tuple[str, str]]:
    return [
        (f"{', '.join(sorted(each.opts, key=len))} {'' if each.is_flag else each.metavar}".rstrip(), each.help)
        for each in command.get_params(context)
        if each.param_type_name == "option"
    ]


def _parameters(command: Any, kind: str) -> list[Any]:
    return [each for each in command.params if each.param_type_name == kind]


def _as_used(argument: Any) -> str:
    name: str = argument.metavar
    return name if argument.required or name.startswith("[") else f"[{name}]"


def _paragraphs(text: str) -> list[str]:
    return [" ".join(each.split()) for each in inspect.cleandoc(text).split("\n\n")]


def _width() -> int:
    return min(output.width(), _WIDEST_PAGE)
