"""What `tune` searches: for each setting, a list of choices or a range."""

import math
from collections.abc import Mapping
from typing import Any

from optuna import Trial
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from graph_reg.core.errors import GraphRegError
from graph_reg.core.settings import flatten
from graph_reg.methods import NASA, Auto, LabelPropagation, SMixup


def _tenths(high: float) -> dict[str, float]:
    return {"low": 0.1, "high": high, "step": 0.1}


_SPLIT_SETTINGS = {
    "data.split",
    "data.split_seed",
    "data.val_per_class",
    "data.val_fraction",
    "data.imbalance_ratio",
}
_RATES_AND_WIDTHS = {"model.lr": [0.01, 0.05, 0.1], "model.hidden_channels": [16, 32, 64]}


def default_space(method: type) -> dict[str, Any]:
    """The ranges of the method's paper; for other methods, both papers' ranges for the backbone."""
    if issubclass(method, NASA):
        return {
            "model.dropout": _tenths(0.9),
            "model.temperature": _tenths(1.0),
            "model.alpha": _tenths(1.0),
        }
    if issubclass(method, SMixup):
        return _RATES_AND_WIDTHS | {
            "model.pool_ratio": _tenths(0.5),
            "model.edge_ratio": _tenths(0.5),
            "model.eta": _tenths(0.9),
        }
    if issubclass(method, Auto):
        raise GraphRegError("Auto chooses among its members itself; tune a method such as NASA.")
    if issubclass(method, LabelPropagation):
        return {"model.alpha": [0.5, 0.8, 0.9, 0.95, 0.99]}
    return _RATES_AND_WIDTHS | {"model.dropout": _tenths(0.9)}


def distributions(space: Mapping[str, Any]) -> dict[str, BaseDistribution]:
    """Optuna's form of a search space."""
    flat = flatten(space)
    if not flat:
        raise GraphRegError("The search space is empty; add a line like `model.lr: [0.01, 0.05]`.")
    if keys := sorted(flat.keys() & _SPLIT_SETTINGS):
        raise GraphRegError(f"Searching {keys[0]} would only find an easier split; remove it.")
    return {key: _distribution(key, values) for key, values in flat.items()}


def _distribution(key: str, values: Any) -> BaseDistribution:
    try:
        if isinstance(values, list | tuple):
            return CategoricalDistribution([_number(value) for value in values])
        bounds = {name: _number(value) for name, value in values.items()}
        whole = all(isinstance(value, int) for value in bounds.values())
        return (IntDistribution if whole else FloatDistribution)(**bounds)
    except (AttributeError, TypeError, ValueError) as error:
        raise GraphRegError(
            f"The search space of {key} is {values!r} ({error}); give a list of choices, or low "
            "and high with either step or `log: true` if wanted."
        ) from error


def _number(value: Any) -> Any:
    """YAML reads 1e-3 as text."""
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value


def ends(distribution: Any) -> list[Any]:
    """Values that are all valid only if the whole distribution is."""
    if isinstance(distribution, CategoricalDistribution):
        return list(distribution.choices)
    return [distribution.low, distribution.high]


def contains(distribution: Any, value: Any) -> bool:
    """Whether the search could draw `value`."""
    if isinstance(distribution, CategoricalDistribution):
        return value in distribution.choices
    if not isinstance(value, int | float) or not distribution.low <= value <= distribution.high:
        return False
    steps = (value - distribution.low) / (distribution.step or math.inf)
    return abs(steps - round(steps)) < 1e-8


def suggest(trial: Trial, key: str, distribution: Any) -> Any:
    """The trial's value of a setting."""
    if isinstance(distribution, CategoricalDistribution):
        return trial.suggest_categorical(key, distribution.choices)
    draw = trial.suggest_int if isinstance(distribution, IntDistribution) else trial.suggest_float
    low, high = distribution.low, distribution.high
    return draw(key, low, high, step=distribution.step, log=distribution.log)
