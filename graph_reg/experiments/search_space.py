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
from graph_reg.core.settings import SECTIONS, Settings, flatten
from graph_reg.methods import Method

_SPLIT_SETTINGS = {
    "data.split",
    "data.split_seed",
    "data.val_per_class",
    "data.train_fraction",
    "data.val_fraction",
    "data.test_fraction",
    "data.imbalance_ratio",
    "data.label_noise",
    "data.inductive",
}


def declared_space(method: type[Method]) -> Settings:
    """The class's `search_space`, in which a name without a section is one of the model's."""
    return {
        key if key.partition(".")[0] in SECTIONS else f"model.{key}": values
        for key, values in method.search_space.items()
    }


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
