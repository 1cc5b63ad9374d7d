"""What the user has said about the tables."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import networkx as nx
import pandas as pd

from graph_reg.data.tables.reading import Dialect
from graph_reg.data.tables.table import Column

Source: TypeAlias = str | Path | pd.DataFrame


@dataclass(frozen=True)
class Options:
    """The arguments of `TableDataModule` that decide how its input is read."""

    nodes: Source | nx.Graph
    edges: Source | None
    features: str | Path | None
    label: Column | None
    id: Column | None
    split: Column | None
    source: Column | None
    target: Column | None
    weight: Column | None
    directed: bool | None
    weighted: bool
    ignore: tuple[Column, ...]
    numeric: tuple[Column, ...]
    categorical: tuple[Column, ...]
    text: tuple[Column, ...]
    unlabelled: tuple[str, ...]
    structure: bool | None
    neighbors: int
    node_header: bool | None
    edge_header: bool | None
    dialect: Dialect
    lazy: bool
