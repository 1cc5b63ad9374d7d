"""Checking settings against the signatures of the classes that take them."""

import re
from functools import cache
from typing import Any, NoReturn

import yaml
from jsonargparse import ArgumentParser

from graph_reg.core.errors import GraphRegError

_UNION_REPORT = re.compile(
    r"Does not validate against any.*? Errors: - (.*?)(?: - | Given value type).*"
)


class OneLineErrors(ArgumentParser):
    """Reports a bad setting as an error of one line, not below pages of usage."""

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        # Of the types that it tried for a value, the first is the one that the user meant.
        message = _UNION_REPORT.sub(r"\1", " ".join(message.split())).replace(". See --help.", "")
        raise GraphRegError(f"{message.strip().rstrip('.')}. See --help.") from ex


@cache
def _parser_of(cls: Any, supplied: tuple[str, ...] = ()) -> ArgumentParser:
    """A parser of a class's arguments, those that it passes on to its parents included."""
    parser = OneLineErrors()
    parser.add_class_arguments(cls, fail_untyped=False, skip=set(supplied))
    return parser


def accepted_settings(cls: type) -> list[str]:
    """The names of those arguments."""
    return list(_parser_of(cls).get_defaults().as_dict())


def described_settings(cls: type) -> list[tuple[str, Any, str]]:
    """Each one's name, its default, and what its docstring says of it."""
    parser = _parser_of(cls)
    meanings = {action.dest: action.help or "" for action in parser._actions}
    return [(name, value, meanings[name]) for name, value in vars(parser.get_defaults()).items()]


def checked_arguments(
    cls: type, given: dict[str, Any], supplied: tuple[str, ...] = ()
) -> dict[str, Any]:
    """All arguments of `cls`, defaults included, each as the type that it takes.

    If some are `supplied` later, as an optimizer's parameters are, the rest stay plain values.
    """
    parser = _parser_of(cls, supplied)
    unchecked = given.get("dict_kwargs") or {}
    parsed = parser.parse_object({k: v for k, v in given.items() if k != "dict_kwargs"})
    if supplied:
        return yaml.safe_load(parser.dump(parsed, skip_unset=False)) | unchecked
    try:
        return parser.instantiate(parsed).as_dict() | unchecked
    except ValueError as error:
        # jsonargparse buries a constructor's message under the types that it tried.
        raise GraphRegError(error.__cause__ or error) from error
