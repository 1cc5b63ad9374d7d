"""Lightning modules that regularize graph neural networks for node classification."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graph_reg.augment import NeighborReplace as NeighborReplace
    from graph_reg.backbones.predictor import Predictor as Predictor
    from graph_reg.callbacks import GeneralizationGap as GeneralizationGap
    from graph_reg.core.errors import GraphRegError as GraphRegError
    from graph_reg.data import GraphDataModule as GraphDataModule
    from graph_reg.data import Split as Split
    from graph_reg.data import TableDataModule as TableDataModule
    from graph_reg.estimator import GraphClassifier as GraphClassifier
    from graph_reg.estimator import GraphRegressor as GraphRegressor
    from graph_reg.graph import Batch as Batch
    from graph_reg.methods import *  # noqa: F403
    from graph_reg.methods.training import train as train
    from graph_reg.metrics.losses import nasa_loss as nasa_loss

_HOMES = {
    "Batch": "graph",
    "GeneralizationGap": "callbacks",
    "GraphClassifier": "estimator",
    "GraphDataModule": "data",
    "GraphRegressor": "estimator",
    "GraphRegError": "core.errors",
    "NeighborReplace": "augment",
    "Predictor": "backbones.predictor",
    "Split": "data",
    "TableDataModule": "data",
    "nasa_loss": "metrics.losses",
    "train": "methods.training",
}


def __getattr__(name: str) -> Any:
    # Importing torch takes seconds, which `graph-reg --help` should not wait for.
    if name == "__all__":
        return [*_HOMES, *import_module("graph_reg.methods").__all__]
    if name in _HOMES or name[:1].isupper():
        home = import_module(f"graph_reg.{_HOMES.get(name, 'methods')}")
        if hasattr(home, name):
            return getattr(home, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
