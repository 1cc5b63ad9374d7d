"""Data modules, named graphs and splits."""

from graph_reg.data.module import GraphDataModule
from graph_reg.data.sources import load_graph

__all__ = ["GraphDataModule", "load_graph"]
