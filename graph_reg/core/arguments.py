"""Checking settings against the signatures of the classes that take them."""

import re
from functools import cache
from typing import Any, NoReturn

import yaml
from jsonargparse import ArgumentParser, Namespace, get_loader, set_loader

from graph_reg.core.errors import GraphRegError

_UNION_REPORT = re.compile(
    r"Does not validate against any.*? Errors: - (.*?)(?: - | Given value type).*"
)


def _load_literally(text: str) -> Any:
    """As YAML, except that `# of loans`, `~`, `NULL` and `- x` are names, and no blank or list."""
    value = get_loader("yaml")(text)
    is_bare = "\n" not in text and not text.lstrip().startswith("[")
    return text if is_bare and (value is None or isinstance(value, list)) else value


set_loader("graph_reg", _load_literally, (yaml.YAMLError,))


class SettingsParser(ArgumentParser):
    """Takes names literally, and reports a bad setting in one line, not below pages of usage."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs["parser_mode"] = "graph_reg"
        super().__init__(*args, **kwargs)

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        # Of the types that it tried for a value, the first is the one that the user meant.
        message = _UNION_REPORT.sub(r"\1", " ".join(message.split())).replace(". See --help.", "")
        raise GraphRegError(f"{message.strip().rstrip('.')}. See --help.") from ex


@cache
def _parser_of(cls: Any, supplied: tuple[str, ...] = ()) -> ArgumentParser:
    """A parser of a class's arguments, those that it passes on to its parents included."""
    parser = SettingsParser()
    parser.add_class_arguments(cls, fail_untyped=False, skip=set(supplied))
    return parser


def accepted_settings(cls: type) -> list[str]:
    """The names of those arguments."""
    return list(_parser_of(cls).get_defaults().as_dict())


def accepted_part(cls: type, saved: dict[str, Any]) -> dict[str, Any]:
    """A subclass may fix some of its parent's settings, which are then saved but not accepted."""
    return {name: saved[name] for name in accepted_settings(cls) if name in saved}


def described_settings(cls: type) -> list[tuple[str, Any, str]]:
    """Each one's name, its default, and what its docstring says of it."""
    parser = _parser_of(cls)
    meanings = {action.dest: action.help or "" for action in parser._actions}
    return [(name, value, meanings[name]) for name, value in vars(parser.get_defaults()).items()]


def parsed(cls: type, given: dict[str, Any], supplied: tuple[str, ...] = ()) -> Namespace:
    """A class and all its arguments but the `supplied` ones, as LightningCLI's parser gives them.

    The arguments under `dict_kwargs` are passed on unchecked.
    """
    checked = {name: value for name, value in given.items() if name != "dict_kwargs"}
    init_args = _parser_of(cls, supplied).parse_object(checked)
    return Namespace(class_path=cls, init_args=init_args, dict_kwargs=given.get("dict_kwargs"))


def built(cls: type, section: Namespace) -> dict[str, Any]:
    """The arguments of a `parsed` class, with each object that they describe built."""
    try:
        arguments = _parser_of(cls).instantiate(section.get("init_args", Namespace())).as_dict()
    except ValueError as error:
        # jsonargparse buries a constructor's message under the types that it tried.
        raise GraphRegError(error.__cause__ or error) from error
    return arguments | (section.get("dict_kwargs") or {})


def checked_arguments(cls: type, given: dict[str, Any]) -> dict[str, Any]:
    """All arguments of `cls`, defaults included, each as the type that it takes."""
    return built(cls, parsed(cls, given))
