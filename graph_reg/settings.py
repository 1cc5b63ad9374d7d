"""Settings as the command line and config files give them."""

from functools import cache
from typing import Any, NoReturn

from lightning.pytorch.cli import LightningArgumentParser

from graph_reg.errors import GraphRegError

DEFAULT_EPOCHS = 300


class Parser(LightningArgumentParser):
    """Reports a bad setting as an error of one line, not below pages of usage."""

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        raise GraphRegError(f"{message.strip().rstrip('.')}. See --help.") from ex


@cache
def parser_of(cls: Any) -> Parser:
    """A parser of a class's arguments, those that it passes on to its parents included."""
    parser = Parser()
    parser.add_class_arguments(cls, fail_untyped=False)
    return parser


def accepted_settings(cls: type) -> list[str]:
    """The names of those arguments."""
    return list(parser_of(cls).get_defaults().as_dict())
