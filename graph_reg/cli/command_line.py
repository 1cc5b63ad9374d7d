"""The one reader of command lines: config files, settings, and a command's own flags."""

import argparse
import json
import re
from dataclasses import dataclass
from typing import Any, NoReturn

import yaml

from graph_reg.core.errors import GraphRegError
from graph_reg.core.settings import SECTIONS, Settings, flatten, is_file_name, read_mapping

_TAKES_SEVERAL = re.compile(
    r"data\.(nodes|edges|features|label_files|ignore|numeric|categorical|text|unlabelled)"
)
_TAKES_A_NAME = re.compile(
    r"data\.(label|id|source|target|weight|split|time|group|(node|edge)_type)"
)
_LIST = re.compile(r"(?s)\[.*\]")
_POSITION = re.compile(r"-?[1-9]\d*\s*")
_ITEM = re.compile(r"""('(?:[^']|'')*'|"(?:[^"\\]|\\.)*")(?=\s*(?:,|$))|([^,\s][^,]*)""")
_EPILOG = (
    "Settings are written as for fit: --data.name Cora --model.dropout 0.3 --trainer.max_epochs 500"
)


@dataclass
class Flag:
    """Such as `--model.lr`, and the values that follow it."""

    name: str
    values: list[str]

    @property
    def key(self) -> str:
        return self.name.lstrip("-").replace(".init_args.", ".")

    @property
    def is_setting(self) -> bool:
        return self.name.startswith("--") and self.key.partition(".")[0] in SECTIONS

    @property
    def takes_names(self) -> bool:
        """Whether its values are the user's files, columns or labels."""
        return bool(_TAKES_A_NAME.fullmatch(self.key) or _TAKES_SEVERAL.fullmatch(self.key))

    @property
    def words(self) -> list[str]:
        """As a parser takes it. Joined, a value may begin with a dash."""
        if len(self.values) == 1:
            return [f"{self.name}={self.values[0]}"]
        return [self.name, *self.values]

    @property
    def settings(self) -> Settings:
        """What a flag that `is_setting` sets. A whole section is written in YAML."""
        is_section = self.key in SECTIONS
        if len(self.values) != 1 or (is_section and not self.values[0]):
            raise GraphRegError(f"{self.name} needs a value, and takes one. See --help.")
        return flatten({self.key: parse_value(self.values[0]) if is_section else self.values[0]})


@dataclass(frozen=True)
class CommandLine:
    """A command, and its arguments in their order: flags, and the content of config files.

    Where a setting takes several files or columns, those of a repeated flag add up.
    """

    command: str
    arguments: list[Flag | dict[str, Any]]

    @classmethod
    def read(cls, args: list[str]) -> "CommandLine":
        flags: list[Flag] = []
        for word in args[1:]:
            if word.startswith("--") or word.partition("=")[0] in ("-c", "-h"):
                name, equals, value = word.partition("=")
                flag = Flag(name, [])
                same = [each for each in flags if each.key == flag.key]
                if same and _TAKES_SEVERAL.fullmatch(flag.key):
                    flag = same[0]
                else:
                    flags.append(flag)
                flag.values.extend([value] if equals else [])
            elif flags:
                flag.values.append(word)
            else:
                raise GraphRegError(f"{word} needs a flag before it. See --help.")
        return cls(args[0], list(map(_with_files_read, flags)))

    @property
    def flags(self) -> list[Flag]:
        return [each for each in self.arguments if isinstance(each, Flag)]

    def value_of(self, key: str) -> str | None:
        """What was last typed after that flag."""
        given = [flag.values[0] for flag in self.flags if flag.key == key and flag.values]
        return given[-1] if given else None

    @property
    def settings(self) -> Settings:
        """Those of the config files and, over them, of the flags. Values are not checked yet."""
        settings: Settings = {}
        for argument in self.arguments:
            if isinstance(argument, dict):
                settings |= flatten(argument)
        for flag in self.flags:
            if flag.is_setting:
                settings |= flag.settings
        return settings

    def check_optimizer_flags(self, has_optimizer: bool) -> None:
        """An optimizer replaces a config's `lr` and `weight_decay`, but not typed ones."""
        for name in ("lr", "weight_decay"):
            if has_optimizer and self.value_of(f"model.{name}") is not None:
                raise GraphRegError(f"The optimizer replaces model.{name}; set --optimizer.{name}.")


class CommandParser(argparse.ArgumentParser):
    """The parser of the flags that a command without a Trainer has besides its settings."""

    def __init__(self, line: CommandLine, description: str, epilog: str = _EPILOG) -> None:
        prog = f"graph-reg {line.command}"
        super().__init__(prog, description=description, epilog=epilog, allow_abbrev=False)
        self._line = line

    def error(self, message: str) -> NoReturn:
        raise GraphRegError(f"{message}. See {self.prog} --help.")

    def parse(self) -> tuple[argparse.Namespace, Settings]:
        line = self._line
        options = self.parse_args([w for f in line.flags if not f.is_setting for w in f.words])
        settings = line.settings
        line.check_optimizer_flags("optimizer" in settings)
        return options, settings


def parse_value(text: str) -> Any:
    """A value written in YAML."""
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise GraphRegError(f"Cannot read {text!r}; write it as YAML, such as [1, 2].") from error


def _with_files_read(flag: Flag) -> Flag | dict[str, Any]:
    """A config file as its mapping, and several values as one list."""
    if flag.name in ("--config", "-c"):
        if len(flag.values) != 1 or not flag.values[0]:
            raise GraphRegError(f"{flag.name} needs a value, and takes one. See --help.")
        return read_mapping(flag.values[0])
    if flag.key in SECTIONS and len(flag.values) == 1 and is_file_name(flag.values[0]):
        return {flag.key: read_mapping(flag.values[0])}
    if flag.key == "data.features" and len(flag.values) > 1:
        raise GraphRegError(
            f"{flag.name} takes one file; join {' and '.join(flag.values)} into one."
        )
    is_list = len(flag.values) > 1 or any(map(_LIST.fullmatch, flag.values))
    if _TAKES_SEVERAL.fullmatch(flag.key) and is_list:
        names = [name for value in flag.values for name in _names(value)]
        return Flag(flag.name, [json.dumps(names, ensure_ascii=False)])
    return flag


def _names(value: str) -> list[str | int]:
    """One name, or those of a list such as `[No, 007, # of loans, "a, b"]`, each as it is typed."""
    if not _LIST.fullmatch(value):
        return [value]
    return [
        parse_value(quoted or bare) if quoted or _POSITION.fullmatch(bare) else bare.strip()
        for quoted, bare in _ITEM.findall(value[1:-1])
    ]
