"""A graph from a node table and an edge list."""

from graph_reg.data.tables.module import TableDataModule

__all__ = ["TableDataModule"]
