"""Lightning modules that regularize graph neural networks for node classification."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graph_reg.callbacks import GeneralizationGap as GeneralizationGap
    from graph_reg.data import GraphDataModule as GraphDataModule
    from graph_reg.data import TableDataModule as TableDataModule
    from graph_reg.errors import GraphRegError as GraphRegError
    from graph_reg.graph import Batch as Batch
    from graph_reg.methods import *  # noqa: F403

_HOMES = {
    "Batch": "graph",
    "GeneralizationGap": "callbacks",
    "GraphDataModule": "data",
    "GraphRegError": "errors",
    "TableDataModule": "data",
}


def __getattr__(name: str) -> Any:
    # Importing torch takes seconds, which `graph-reg --help` should not wait for.
    if name == "__all__":
        return [*_HOMES, *import_module("graph_reg.methods").__all__]
    if name[:1].isupper():
        home = import_module(f"graph_reg.{_HOMES.get(name, 'methods')}")
        if hasattr(home, name):
            return getattr(home, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
