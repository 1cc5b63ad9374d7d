"""Data modules, named graphs and splits."""

from graph_reg.data.base import NodeDataModule
from graph_reg.data.module import GraphDataModule
from graph_reg.data.sources import load_graph
from graph_reg.data.splits import Split
from graph_reg.data.table_module import TableDataModule

__all__ = ["GraphDataModule", "NodeDataModule", "Split", "TableDataModule", "load_graph"]
