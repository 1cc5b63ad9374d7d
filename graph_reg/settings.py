"""Settings as the command line and config files give them."""

from functools import cache
from typing import NoReturn

from lightning.pytorch.cli import LightningArgumentParser

from graph_reg.errors import GraphRegError

DEFAULT_EPOCHS = 300


class Parser(LightningArgumentParser):
    """Reports a bad setting as an error of one line, not below pages of usage."""

    def error(self, message: str, ex: Exception | None = None) -> NoReturn:
        raise GraphRegError(f"{message.strip().rstrip('.')}. See --help.") from ex


@cache
def accepted_settings(cls: type) -> list[str]:
    """The arguments of a class, those that it passes on to its parents included."""
    return Parser().add_class_arguments(cls, fail_untyped=False)
