"""Lightning modules that regularize graph neural networks for node classification."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graph_reg.callbacks import GeneralizationGap
    from graph_reg.data import GraphDataModule, TableDataModule
    from graph_reg.errors import GraphRegError
    from graph_reg.graph import Batch
    from graph_reg.methods import NASA, NodeClassifier, SMixup, Supervised

_HOMES = {
    "Batch": "graph",
    "GeneralizationGap": "callbacks",
    "GraphDataModule": "data",
    "GraphRegError": "errors",
    "NASA": "methods",
    "NodeClassifier": "methods",
    "SMixup": "methods",
    "Supervised": "methods",
    "TableDataModule": "data",
}

__all__ = [
    "NASA",
    "Batch",
    "GeneralizationGap",
    "GraphDataModule",
    "GraphRegError",
    "NodeClassifier",
    "SMixup",
    "Supervised",
    "TableDataModule",
]


def __getattr__(name: str) -> Any:
    # Importing torch takes seconds, which `graph-reg --help` should not wait for.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"graph_reg.{_HOMES[name]}"), name)
