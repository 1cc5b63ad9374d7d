"""The data module for tables."""

from graph_reg.data.base import NodeDataModule
from graph_reg.data.table_data import TableData


class TableDataModule(TableData, NodeDataModule):
    """A graph from node tables and edge lists: CSV, TSV, their gzipped forms, Parquet or xlsx.

    A column is given by its name, in any letter case, or by its position: 1 is the first, and -1
    the last. From Python, a table may be one of pandas, polars or Arrow; the graph one of NetworkX;
    the edges or the features an array; and the label a Series.

    Args:
        nodes: The node table, a list of them, or a graph: GraphML, GEXF, GML, Pajek.
        edges: The edge list, or several. Without one, nodes are joined to their nearest neighbours.
        label: The column to predict. Blank cells are unlabelled nodes.
        features: A further file of features: .npy, sparse .npz, or JSON lists of feature ids.
        label_files: Tables of ids and further labels, such as those that `suggest` writes.
        batch_size: Train on subgraphs of at most so many nodes, and evaluate in chunks. By default
            each step takes the whole graph.

    Example:
        >>> tables = TableDataModule("nodes.csv", "edges.csv", label="genre")
        >>> tables.setup()
        >>> tables.features.shape  # (nodes, features)
        (600, 36)
    """
