"""The data module for tables."""

import uuid
from dataclasses import fields
from functools import lru_cache
from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd
import torch
from torch import Tensor

from graph_reg.core.errors import CannotResume, GraphRegError, check_choice, check_range
from graph_reg.data.base import NodeDataModule
from graph_reg.data.splits import Split, stratified_parts
from graph_reg.data.tables.assembly import TableGraph, assemble
from graph_reg.data.tables.files import split_sheet
from graph_reg.data.tables.options import Options
from graph_reg.data.tables.reading import Dialect

_SOURCES = ("nodes", "edges", "features")


@lru_cache(maxsize=1)
def _assemble_files(options: Options, versions: tuple) -> TableGraph:
    """The runs of one process share what was read, for as long as the files stay the same."""
    return assemble(options)


class TableDataModule(NodeDataModule):
    """A graph from a node table and an edge list: CSV, TSV, their gzipped forms, Parquet or xlsx.

    A column is given by its name, in any letter case, or by its position: 1 is the first, and -1
    the last.

    Args:
        nodes: The node table. From Python, also a DataFrame or a NetworkX graph.
        edges: The edge list. Without one, nodes are joined to their nearest neighbours.
        label: The column to predict. Blank cells are unlabelled nodes.
        features: A further file of features: .npy, sparse .npz, or JSON lists of feature ids.
        id: The column of node ids, if its name is not a usual one.
        source: The column in which edges start, if its name is not a usual one.
        target: The column in which edges end, likewise.
        weight: The column of edge weights, likewise.
        weighted: Whether to use the weights.
        directed: Whether a node hears only the edges that end in it. By default, as the input
            states; a plain edge list states nothing, and is undirected.
        split: A column of train, val and test. By default the labelled nodes are split at random.
        val_fraction: The share of each class's labels that chooses the epoch and calibrates.
        test_fraction: The share that is held out to measure accuracy. It may be 0.
        train_per_class: Train on at most so many labels of each class, and test on more.
        val_per_class: With train_per_class, validate on at most so many of each class.
        split_seed: Alone decides the random split.
        batch_size: Train on subgraphs of at most so many nodes, and evaluate in chunks. By default
            each step takes the whole graph.
        ignore: Columns that are not features.
        numeric: Columns to read as numbers, whatever they look like.
        categorical: Columns to read as categories.
        text: Columns to read as free text.
        unlabelled: Labels that mean what a blank does, such as NA.
        structure: Whether to derive features from the edges. By default, if there are no others,
            or only names.
        neighbors: How many nearest neighbours to join, if there is no edge list.
        node_header: Whether the node table has a header. By default it is worked out.
        edge_header: The same for the edge list.
        separator: What separates cells. By default it is worked out.
        decimal: The decimal mark, . or a comma. By default it is worked out.
        encoding: The encoding of text files.
    """

    def __init__(
        self,
        nodes: str | Path | pd.DataFrame | nx.Graph,
        edges: str | Path | pd.DataFrame | None = None,
        label: str | int | None = None,
        features: str | Path | None = None,
        id: str | int | None = None,
        source: str | int | None = None,
        target: str | int | None = None,
        weight: str | int | None = None,
        weighted: bool = True,
        directed: bool | None = None,
        split: str | int | None = None,
        val_fraction: float = 0.2,
        test_fraction: float = 0.2,
        train_per_class: int | None = None,
        val_per_class: int = 30,
        split_seed: int = 0,
        batch_size: int | None = None,
        ignore: list[str | int] | str | None = None,
        numeric: list[str | int] | str | None = None,
        categorical: list[str | int] | str | None = None,
        text: list[str | int] | str | None = None,
        unlabelled: list[str | int] | str | None = None,
        structure: bool | None = None,
        neighbors: int = 10,
        node_header: bool | None = None,
        edge_header: bool | None = None,
        separator: str | None = None,
        decimal: str | None = None,
        encoding: str = "utf-8-sig",
    ) -> None:
        super().__init__(batch_size)
        self.save_hyperparameters(ignore=_SOURCES, logger=False)
        self.val_fraction = check_range("val_fraction", val_fraction, 0, 1, ends="()")
        self.test_fraction = check_range(
            "test_fraction", test_fraction, 0, 1 - val_fraction, ends="[)"
        )
        if train_per_class is not None:
            check_range("train_per_class", train_per_class, 1)
            if split is not None:
                raise GraphRegError(
                    "A split column leaves no room for train_per_class; remove one."
                )
        self.train_per_class = train_per_class
        self.val_per_class = check_range("val_per_class", val_per_class, 1)
        self.split_seed = check_range("split_seed", split_seed, 0, 2**32 - 1)
        check_range("neighbors", neighbors, 1)
        if decimal is not None:
            check_choice("decimal", decimal, (".", ","))
        separator = {"tab": "\t", r"\t": "\t", "space": " "}.get(separator or "", separator)
        if separator is not None and len(separator) != 1:
            raise GraphRegError(f"separator is {separator!r}; give one character, tab or space.")

        given = {"nodes": nodes, "edges": edges, "features": features, **self.hparams}
        given["lazy"] = batch_size is not None
        given["dialect"] = Dialect(separator, decimal, encoding)
        for name in ("ignore", "numeric", "categorical", "text", "unlabelled"):
            value = given[name] or ()
            given[name] = (value,) if isinstance(value, str) else tuple(map(str, value))
        self.options = Options(**{field.name: given[field.name] for field in fields(Options)})
        for name in _SOURCES:
            # Absolute, so that the checkpoint finds them from any folder.
            if isinstance(given[name], str | Path):
                self.hparams[name] = str(Path(given[name]).expanduser().absolute())
        self._state: dict[str, Any] = {}

    @property
    def title(self) -> str:
        nodes = self.options.nodes
        return (
            Path(nodes).name.partition(".")[0] or "table"
            if isinstance(nodes, str | Path)
            else "table"
        )

    @property
    def input_files(self) -> list[Path]:
        current = [self.hparams[name] for name in _SOURCES if name in self.hparams]
        return [split_sheet(path)[0] for path in current + self._state.get("files", [])]

    def setup(self, stage: str | None = None) -> None:
        """Read the input and fit the encoders. A trained model brings its own; see `restore`."""
        if self.is_loaded or stage not in (None, "fit"):
            return
        options = self.options
        if isinstance(options.nodes, str | Path) and not isinstance(options.edges, pd.DataFrame):
            stats = [(path, path.stat()) for path in self.input_files if path.is_file()]
            read = _assemble_files(options, tuple((p, s.st_mtime_ns, s.st_size) for p, s in stats))
        else:
            read = assemble(options)
        self.num_splits = 1 if read.parts is not None and (read.parts == 1).any() else None
        self._state = {
            "fitted": read.fitted,
            "files": list(map(str, self.input_files)),
        }
        self._read = read
        split = self.draw_split(self.split_seed)
        self._adopt_table(read)
        self._use_split(split)

    def draw_split(self, seed: int) -> Split:
        read = self._read
        if read.parts is None:
            parts = torch.where(read.labels >= 0, 0, -1)
            shares = (self.test_fraction, self.train_per_class, self.val_per_class)
        else:
            parts = torch.where(read.labels >= 0, torch.tensor(read.parts), -1)
            shares = (0.0, None, self.val_per_class)
        if not (parts == 0).any():
            raise GraphRegError("The split column marks no labelled node as train; mark some.")
        if not (parts == 1).any():
            # In an order of the ids, so that the order of the rows does not matter.
            pool = (parts == 0).nonzero().squeeze(1)
            pool = pool[read.hashes[pool].argsort()]
            parts[pool] = stratified_parts(read.labels[pool], seed, self.val_fraction, *shares)
        if not (parts == 1).any():
            raise GraphRegError("No class has a second label to validate on; label more nodes.")
        return Split(*((parts == part).nonzero().squeeze(1) for part in range(3)))

    def _adopt_table(self, read: TableGraph) -> None:
        self._adopt(read.features, read.graph, read.labels, read.fitted["classes"])
        self.node_ids, self.reading_report, self._read = read.ids, read.report, read

    def _use_split(self, split: Split) -> None:
        super()._use_split(split)
        labels = (self.train_labels, self.val_labels, self.test_labels)
        parts = [self._read.hashes[part.nodes] for part in labels]
        self._state = self._state | {"token": uuid.uuid4().hex, "parts": parts}

    def split_members(self) -> list[Tensor]:
        return [torch.isin(self._read.hashes, part) for part in self._state["parts"]]

    def fitted_state(self) -> dict[str, Any]:
        return self._state

    def restore(self, state: dict[str, Any], stage: str) -> None:
        """Read the input with the encoders, the class names and the split of training."""
        if "fitted" not in state:
            raise GraphRegError("The model was not trained on tables; use its own data settings.")
        if state["token"] == self._state.get("token"):
            return
        if stage == "fit" and _sorted_parts(state) != _sorted_parts(self._state):
            raise CannotResume("has another split or other labelled nodes")
        self._adopt_table(assemble(self.options, state["fitted"]))
        self._state = state
        members = (member & (self.labels >= 0) for member in self.split_members())
        super()._use_split(Split(*(member.nonzero().squeeze(1) for member in members)))


def _sorted_parts(state: dict[str, Any]) -> list[list[int]]:
    return [sorted(part.tolist()) for part in state["parts"]]
