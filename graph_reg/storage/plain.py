"""Settings as plain values, which a file can hold without pickling."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import numpy as np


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
