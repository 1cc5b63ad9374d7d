"""A run's settings as one flat mapping, such as `{"model": "NASA", "model.alpha": 0.5}`.

Config files, command lines and Python calls all come down to this form.
"""

from collections.abc import Mapping
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import yaml
from jsonargparse import get_loader

from graph_reg.core.errors import GraphRegError
from graph_reg.core.import_paths import public_path

Settings = dict[str, Any]
SearchSpace = Mapping[str, Any]
"""For each setting, a list of choices or a range such as `{"low": 0.1, "high": 1, "log": True}`."""
SECTIONS = ("model", "data", "trainer", "optimizer", "lr_scheduler")
# What a run's saved config.yaml holds that is about that one run.
_PER_RUN = ("seed_everything", "ckpt_path")
_PACKAGE = Path(__file__).parents[1]
# A wheel holds the configs inside the package; a checkout holds them beside it.
PRESETS = _PACKAGE / "configs" if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent / "configs"


def tenths(high: float) -> dict[str, float]:
    """The range 0.1, 0.2, ..., `high` in a search space."""
    return {"low": 0.1, "high": high, "step": 0.1}


def read_mapping(name: str | Path) -> dict[str, Any]:
    """The mapping in a YAML file, or in the shipped config of that name, whatever the locale."""
    path = find_config(str(name))
    try:
        # YAML's reader knows UTF-8 and UTF-16; jsonargparse's loader knows that 1e-3 is a number.
        content = get_loader("yaml")(yaml.serialize_all(yaml.compose_all(path.read_bytes())))
    except yaml.reader.ReaderError as error:
        raise GraphRegError(f"{path} is not UTF-8 text; save it as that.") from error
    except yaml.YAMLError as error:
        raise GraphRegError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(content, dict):
        raise GraphRegError(f"{path} must hold lines of the form `name: value`.")
    for section in content.keys() & SECTIONS:
        if is_file_name(content[section]):
            content[section] = read_mapping(path.parent / content[section])
    return content


def is_file_name(value: Any) -> bool:
    """Whether a section is given as a file of its own."""
    return isinstance(value, str) and value.lower().endswith((".yaml", ".yml", ".json"))


def flatten(config: Mapping[str, Any]) -> Settings:
    """Flatten what `fit --config` takes. A `config` entry names a file to start from."""
    settings = flatten(read_mapping(config["config"])) if config.get("config") else {}
    for key, value in config.items():
        section = str(key).partition(".")[0]
        if key == "config" or key in _PER_RUN:
            continue
        if section not in SECTIONS:
            raise GraphRegError(f"Unknown setting {key!r}; begin it with model., data. or trainer.")
        if key == section and is_file_name(value):
            value = read_mapping(value)
        if key == section and isinstance(value, Mapping):
            if "class_path" in value:
                settings[section] = value["class_path"]
            inner = {name: item for name, item in value.items() if name != "class_path"}
            inner |= inner.pop("init_args", None) or {}
            settings |= {f"{section}.{name}": item for name, item in inner.items()}
        elif key != section or value is not None:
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
                "class_path": named if isinstance(named, str) else public_path(named)
            }
        if arguments and section == "trainer":
            config[section] = arguments
        elif arguments:
            config.setdefault(section, {})["init_args"] = arguments
    return config


def shipped_names() -> list[str]:
    """Every shipped config's name."""
    paths = PRESETS.glob("*/*.yaml")
    return sorted(path.relative_to(PRESETS).with_suffix("").as_posix() for path in paths)


def find_config(name: str) -> Path:
    """The file of that name or, if there is none, the shipped config, in any letter case."""
    path = Path(name).expanduser()
    if path.exists() and not path.is_dir():
        return path
    shipped = name.lower().removeprefix("configs/").removesuffix(".yaml")
    names = shipped_names()
    if shipped in names:
        return PRESETS / f"{shipped}.yaml"
    siblings = [known for known in names if known.split("/")[0] == shipped.split("/")[0]]
    choices = siblings or sorted({f"{known.split('/')[0]}/..." for known in names})
    raise GraphRegError(f"{name} is neither a file nor a preset; try {', '.join(choices)}.")


def plain_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings as plain values, less those that are objects, which would need unpickling."""
    kept = {}
    for name, value in settings.items():
        try:
            kept[name] = _plain(value)
        except TypeError:
            continue
    return kept


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, PurePath):
        return str(value)
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if value is None or type(value) in (bool, int, float, str):
        return value
    raise TypeError(type(value))
