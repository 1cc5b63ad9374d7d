"""What commands without a Trainer share: flags of their own, and settings written as for `fit`."""

import argparse
import json
import re
from typing import Any, NoReturn

import yaml

from graph_reg.cli import COMMANDS
from graph_reg.core.errors import GraphRegError
from graph_reg.core.settings import SECTIONS, Settings, flatten

_TAKES_SEVERAL = re.compile(
    r"--data\.(init_args\.)?(nodes|edges|features|label_files|ignore|numeric|categorical|text|unlabelled)"
)
_EPILOG = (
    "Settings are written as for fit: --data.name Cora --model.dropout 0.3 --trainer.max_epochs 500"
)


class CommandParser(argparse.ArgumentParser):
    """A command's parser. Its description is the command's line in the main help."""

    def __init__(self, command: str, epilog: str = _EPILOG) -> None:
        super().__init__(
            f"graph-reg {command}",
            description=COMMANDS[command][1],
            epilog=epilog,
            allow_abbrev=False,
        )

    def error(self, message: str) -> NoReturn:
        raise GraphRegError(f"{message}. See {self.prog} --help.")

    def parse_with_settings(self, args: list[str]) -> tuple[argparse.Namespace, Settings]:
        """The command's own options, and the model, data and trainer settings among `args`."""
        args = with_lists(args)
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


def check_optimizer_flags(args: list[str], settings: Settings) -> None:
    """An optimizer replaces a config's `lr` and `weight_decay`, but not ones typed beside it."""
    flags = {argument.partition("=")[0].replace(".init_args.", ".") for argument in args}
    for name in ("lr", "weight_decay") if "optimizer" in settings else ():
        if f"--model.{name}" in flags:
            raise GraphRegError(f"The optimizer replaces model.{name}; set --optimizer.{name}.")


def with_lists(args: list[str]) -> list[str]:
    """Where a setting takes several files or columns, those of a repeated flag add up."""
    kept: list[str] = []
    lists: dict[str, tuple[int, list[Any]]] = {}
    flag = ""
    for argument in args:
        is_flag = argument.startswith("--") or argument == "-c"
        name, equals, value = argument.partition("=") if is_flag else (flag, "=", argument)
        flag = name.replace(".init_args.", ".") if _TAKES_SEVERAL.fullmatch(name) else ""
        if not flag:
            kept.append(argument)
            continue
        if flag not in lists:
            lists[flag] = len(kept), []
            kept.append(flag)
        lists[flag][1].extend([value] * bool(equals))
    for flag, (place, values) in lists.items():
        if len(values) > 1 and flag == "--data.features":
            raise GraphRegError(f"{flag} takes one file; join {' and '.join(values)} into one.")
        items = [item for v in values for item in (parse_value(v) if v.startswith("[") else [v])]
        if values:
            value = json.dumps(items, ensure_ascii=False) if len(values) > 1 else values[0]
            kept[place] = f"{flag}={value}"
    return kept


def parse_value(text: str) -> Any:
    """A value written in YAML."""
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise GraphRegError(f"Cannot read {text!r}; write it as YAML, such as [1, 2].") from error
