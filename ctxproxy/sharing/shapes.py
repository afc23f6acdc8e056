"""Checking that parsed JSON has the types that a record declares."""

from dataclasses import is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

_LARGEST_NUMBER = 10**11
"""Also a time that every platform can print."""
DEEPEST = 120


class Invalid(Exception):
    """What is wrong with a file."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Invalid(complaint)


def shaped(kind: Any, value: Any, name: str) -> Any:
    """`value` as an instance of `kind`. Fields that it does not declare are left out."""
    origin, parts = get_origin(kind), get_args(kind)
    if kind is Any:
        require(depth_of(value) <= DEEPEST, f"{name} is nested too deeply")
        return value
    if origin in (Union, UnionType):
        return None if value is None else shaped(next(each for each in parts if each is not NoneType), value, name)
    if origin is list and type(value) is list:
        return [shaped(parts[0], each, name) for each in value]
    if origin is dict and type(value) is dict:
        return {shaped(parts[0], key, name): shaped(parts[1], each, name) for key, each in value.items()}
    if isinstance(kind, type) and is_dataclass(kind) and type(value) is dict:
        # A field with a default is one that older files lack.
        given = {field: each for field, each in _fields(kind).items() if field in value or not hasattr(kind, field)}
        require(value.keys() >= given.keys(), f"{name} lacks a field")
        return kind(**{field: shaped(each, value[field], field) for field, each in given.items()})
    if kind in (int, float):
        require(type(value) in (int, kind) and 0 <= value <= _LARGEST_NUMBER, f"{name} is not a number in range")
    else:
        require(value in parts if origin is Literal else type(value) is kind, f"{name} has the wrong type")
    return value


def depth_of(value: Any) -> int:
    depth, level = 0, [value]
    while level := [each for each in level if isinstance(each, (list, dict))]:
        depth += 1
        level = [child for each in level for child in (each.values() if isinstance(each, dict) else each)]
    return depth


@cache
def _fields(kind: type) -> dict[str, Any]:
    return get_type_hints(kind)
