"""Turning defaults, config files and a checkpoint's settings into ordinary arguments."""

import argparse
import sys
from typing import Any

import yaml

from graph_reg.cli.options import parse_value
from graph_reg.core.arguments import accepted_settings
from graph_reg.core.checkpoint import SafeCheckpointIO, header
from graph_reg.core.errors import GraphRegError
from graph_reg.core.import_paths import find_class, public_path
from graph_reg.core.settings import SECTIONS, flatten, is_file_name, read_mapping
from graph_reg.data import NodeDataModule, TableDataModule
from graph_reg.experiments.run import data_class, model_class
from graph_reg.methods import Auto, Method

_CONFIG_FLAGS = ("--config", "-c")


def expanded(args: list[str]) -> list[str]:
    """The command line for LightningCLI: default classes, a checkpoint's settings, then the rest.

    Files are read here, by the reader that all commands share, and passed on as text.
    """
    command, rest, named = args[0], [], {argument[2:].partition("=")[0]: None for argument in args}
    given, model = iter(args[1:]), None
    for argument in given:
        flag, equals, value = argument.partition("=")
        if flag not in _CONFIG_FLAGS and flag.removeprefix("--") not in SECTIONS:
            rest.append(argument)
            continue
        value = value if equals else next(given, "")
        if not value:
            raise GraphRegError(f"{flag} needs a value. See --help.")
        if flag in _CONFIG_FLAGS or is_file_name(value):
            config = read_mapping(value)
            config = config if flag in _CONFIG_FLAGS else {flag[2:]: config}
            named |= dict.fromkeys(flatten({"data": config.get("data")}))
            model = flatten({"model": config.get("model")}).get("model", model)
            rest.append(_as_argument(config))
        else:
            if flag == "--model":
                model = flatten({"model": parse_value(value)}).get("model", model)
            rest.append(f"{flag}={value}")
    # As the parser's defaults, these would pass their settings on to any class that replaced them.
    usual = {key: None for key in named if key not in SECTIONS}
    method, data = model_class(usual), data_class(usual)
    is_new_table = command == "fit" and "ckpt_path" not in named and data is TableDataModule
    if is_new_table and model is None:
        method = Auto
    defaults = [f"--model={public_path(method)}", f"--data={public_path(data)}"]
    if is_new_table and model_class({"model": model or method}).cross_validates:
        defaults += ["--data.val_fraction=0", "--data.test_fraction=0"]
    return [command, *defaults, *_with_checkpoint_settings(command, rest)]


def _as_argument(config: dict[str, Any]) -> str:
    text = yaml.dump(
        config, Dumper=_QuotingDumper, default_flow_style=True, width=sys.maxsize, sort_keys=False
    )
    return f"--config={text.strip()}"


class _QuotingDumper(yaml.SafeDumper):
    """Text stays text, and ASCII, when it is read again."""


_QuotingDumper.add_representer(
    str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, style='"')
)


def _with_checkpoint_settings(command: str, args: list[str]) -> list[str]:
    """Put the settings of `--ckpt_path`'s run first, so that other arguments override them."""
    scout = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    scout.add_argument("--ckpt_path")
    path = scout.parse_known_args(args)[0].ckpt_path
    if path in (None, "null"):
        return args
    checkpoint = SafeCheckpointIO().load_checkpoint(path)
    saved, data = header(checkpoint), checkpoint["datamodule_hyper_parameters"]
    has_own_data = any(argument.startswith(("--data", *_CONFIG_FLAGS)) for argument in args)
    if not has_own_data and data.get("name", "") is None and not _is_plain(data.get("dataset")):
        raise GraphRegError(
            "The checkpoint cannot rebuild its run's dataset object; give that again with "
            "--config or --data.dataset, or load the checkpoint from Python."
        )
    if not has_own_data and "edge_header" in data and "nodes" not in data:
        raise GraphRegError("The model was trained on objects, not files; give --data.nodes.")
    if "dataset" in data and not _is_plain(data["dataset"]):
        del data["dataset"]
    settings = {
        "seed_everything": saved["seed_everything"],
        "trainer": saved["trainer"],
        "model": _class_settings(saved["model_class"], Method, checkpoint["hyper_parameters"]),
        "data": _class_settings(saved["data_class"], NodeDataModule, data),
    }
    if command == "fit":
        settings |= {key: spec for key, spec in saved["optimization"].items() if _is_plain(spec)}
    # The path goes last again, because a run's config.yaml would reset it.
    return [_as_argument(settings), *args, f"--ckpt_path={path}"]


def _class_settings(class_path: str, base: type, saved: dict[str, Any]) -> dict[str, Any]:
    # A subclass may fix some of its parent's settings, which are then saved but not accepted.
    accepted = accepted_settings(find_class(class_path, base, {}))
    return {"class_path": class_path, "init_args": {k: saved[k] for k in accepted if k in saved}}


def _is_plain(spec: Any) -> bool:
    """Whether a saved object can be built without running code that the checkpoint names."""

    def may_be_code(name: str, value: Any) -> bool:
        if isinstance(value, list):
            return not all(isinstance(item, int | float) for item in value)
        return isinstance(value, dict) or name.endswith(("transform", "filter", "_fn", "lambda"))

    return spec is not None and not any(
        value is not None and may_be_code(name, value)
        for name, value in spec.get("init_args", {}).items()
    )
