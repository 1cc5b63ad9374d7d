"""Turning defaults, presets and a checkpoint's settings into ordinary arguments."""

import argparse
import json
from typing import Any

from graph_reg import checkpoint as checkpoint_format
from graph_reg.data import NodeDataModule
from graph_reg.errors import GraphRegError
from graph_reg.methods import NodeClassifier
from graph_reg.naming import find_class
from graph_reg.presets import find_config
from graph_reg.settings import accepted_settings

_CONFIG_FLAGS = ("--config", "-c")


def with_presets(args: list[str]) -> list[str]:
    """Replace each `--config` name by its file."""
    resolved = []
    for previous, argument in zip(["", *args], args, strict=False):
        flag, equals, value = argument.partition("=")
        if previous in _CONFIG_FLAGS:
            argument = str(find_config(argument))
        elif flag in _CONFIG_FLAGS and equals:
            argument = f"--config={find_config(value)}"
        resolved.append(argument)
    return resolved


def with_default_classes(args: list[str]) -> list[str]:
    """Name the default classes first. As the parser's defaults, they would pass their own default
    settings on to whatever class replaced them.
    """
    has_tables = any(argument.startswith("--data.nodes") for argument in args)
    data = "TableDataModule" if has_tables else "GraphDataModule"
    return [args[0], "--model=graph_reg.NASA", f"--data=graph_reg.{data}", *args[1:]]


def with_checkpoint_settings(args: list[str]) -> list[str]:
    """Put the settings of `--ckpt_path`'s run first, so that other arguments override them."""
    scout = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    scout.add_argument("--ckpt_path")
    path = scout.parse_known_args(args)[0].ckpt_path
    if path in (None, "null"):
        return args
    checkpoint = checkpoint_format.SafeCheckpointIO().load_checkpoint(path)
    header = checkpoint_format.header(checkpoint)
    data = checkpoint["datamodule_hyper_parameters"]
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
        "seed_everything": header["seed_everything"],
        "trainer": header["trainer"],
        "model": _class_settings(
            header["model_class"], NodeClassifier, checkpoint["hyper_parameters"]
        ),
        "data": _class_settings(header["data_class"], NodeDataModule, data),
    }
    # The path goes last again, because a run's config.yaml would reset it.
    return [args[0], f"--config={json.dumps(settings)}", *args[1:], f"--ckpt_path={path}"]


def _class_settings(class_path: str, base: type, saved: dict[str, Any]) -> dict[str, Any]:
    # A subclass may fix some of its parent's settings, which are then saved but not accepted.
    accepted = accepted_settings(find_class(class_path, base, {}))
    return {"class_path": class_path, "init_args": {k: saved[k] for k in accepted if k in saved}}


def _is_plain(dataset: Any) -> bool:
    """Whether a saved dataset can be built without running code that the checkpoint names."""
    return dataset is not None and not any(
        value is not None
        and (isinstance(value, dict | list) or name.endswith(("transform", "filter", "_fn")))
        for name, value in dataset.get("init_args", {}).items()
    )
