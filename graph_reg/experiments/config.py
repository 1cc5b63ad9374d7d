"""A run's settings as one flat mapping, such as `{"model": "NASA", "model.alpha": 0.5}`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from graph_reg.checkpoint import plain_settings
from graph_reg.errors import GraphRegError
from graph_reg.naming import import_path
from graph_reg.presets import find_config

Settings = dict[str, Any]
SECTIONS = ("model", "data", "trainer")
# What a run's saved config.yaml holds that is about that one run.
_PER_RUN = ("seed_everything", "ckpt_path")


def read_mapping(name: str | Path) -> dict[str, Any]:
    """The mapping in a YAML file, or in the shipped config of that name."""
    path = find_config(str(name))
    try:
        content = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise GraphRegError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(content, dict):
        raise GraphRegError(f"{path} must hold lines of the form `name: value`.")
    return content


def flatten(config: Mapping[str, Any]) -> Settings:
    """Flatten what `fit --config` takes. A `config` entry names a file to start from."""
    settings = flatten(read_mapping(config["config"])) if config.get("config") else {}
    for key, value in config.items():
        section = str(key).partition(".")[0]
        if key == "config" or key in _PER_RUN:
            continue
        if section not in SECTIONS:
            raise GraphRegError(f"Unknown setting {key!r}; begin it with model., data. or trainer.")
        if key == section and isinstance(value, Mapping):
            if "class_path" in value:
                settings[section] = value["class_path"]
            inner = {name: item for name, item in value.items() if name != "class_path"}
            inner |= inner.pop("init_args", None) or {}
            settings |= {f"{section}.{name}": item for name, item in inner.items()}
        else:
            settings[key.replace(".init_args.", ".", 1)] = value
    return settings


def section_of(settings: Settings, section: str) -> dict[str, Any]:
    """One section's settings, without its prefix."""
    prefix = f"{section}."
    return {key.removeprefix(prefix): v for key, v in settings.items() if key.startswith(prefix)}


def nest(settings: Settings) -> dict[str, Any]:
    """The config that `fit` takes for these settings."""
    config: dict[str, Any] = {}
    for section in SECTIONS:
        arguments, named = plain_settings(section_of(settings, section)), settings.get(section)
        if named is not None:
            config[section] = {
                "class_path": named if isinstance(named, str) else import_path(named)
            }
        if arguments and section == "trainer":
            config[section] = arguments
        elif arguments:
            config.setdefault(section, {})["init_args"] = arguments
    return config
