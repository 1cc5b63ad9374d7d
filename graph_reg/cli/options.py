"""What benchmark, tune and probe share: flags of their own, and settings written as for `fit`."""

import argparse
from typing import Any, NoReturn

import yaml

from graph_reg.cli import COMMANDS
from graph_reg.cli.arguments import check_optimizer_flags
from graph_reg.config.settings import SECTIONS, Settings, flatten
from graph_reg.core.errors import GraphRegError

_EPILOG = (
    "Settings are written as for fit: --data.name Cora --model.dropout 0.3 --trainer.max_epochs 500"
)


class CommandParser(argparse.ArgumentParser):
    """A command's parser. Its description is the command's line in the main help."""

    def __init__(self, command: str) -> None:
        super().__init__(
            f"graph-reg {command}",
            description=COMMANDS[command][1],
            epilog=_EPILOG,
            allow_abbrev=False,
        )

    def error(self, message: str) -> NoReturn:
        raise GraphRegError(f"{message}. See {self.prog} --help.")

    def parse_with_settings(self, args: list[str]) -> tuple[argparse.Namespace, Settings]:
        """The command's own options, and the model, data and trainer settings among `args`."""
        flags = {argument.partition("=")[0] for argument in args if argument.startswith("--")}
        names = [flag[2:] for flag in flags if flag[2:].partition(".")[0] in SECTIONS]
        for name in names:
            self.add_argument(f"--{name}", dest=name, help=argparse.SUPPRESS)
        options = self.parse_args(args[1:])
        given = {name: getattr(options, name) for name in sorted(names)}
        for section in given.keys() & set(SECTIONS):
            given[section] = parse_value(given[section])
        settings = flatten({"config": getattr(options, "config", None), **given})
        check_optimizer_flags(args, settings)
        return options, settings


def parse_value(text: str) -> Any:
    """A value written in YAML."""
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise GraphRegError(f"Cannot read {text!r}; write it as YAML, such as [1, 2].") from error
