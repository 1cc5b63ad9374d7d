"""Settings as the command line and config files give them."""

import re
from functools import cache
from typing import Any, NoReturn

from lightning.pytorch.cli import LightningArgumentParser

from graph_reg.errors import GraphRegError

DEFAULT_EPOCHS = 300
_UNION_REPORT = re.compile(
    r"Does not validate against any.*? Errors: - (.*?)(?: - | Given value type).*"
)


class Parser(LightningArgumentParser):
    """Reports a bad setting as an error of one line, not below pages of usage."""

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        # Of the types that it tried for a value, the first is the one that the user meant.
        message = _UNION_REPORT.sub(r"\1", " ".join(message.split())).replace(". See --help.", "")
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
