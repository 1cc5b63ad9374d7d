"""The graphs that have a name, each as a PyG `Data` object."""

import io
import shutil
import tempfile
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr
from pathlib import Path

import numpy as np
import scipy.sparse
import torch
from scipy.sparse.csgraph import connected_components
from torch_geometric.data import Data
from torch_geometric.datasets import Actor, WebKB
from torch_geometric.io import read_planetoid_data
from torch_geometric.utils import to_undirected

from graph_reg.core.errors import GraphRegError
from graph_reg.data.download import published_files, raw_folder

DIGIT_NEIGHBORS = 10


def _digits(name: str) -> Data:
    # Imported here because it is slow, and only this graph needs it.
    from sklearn.datasets import load_digits

    pixels, labels = (torch.from_numpy(array) for array in load_digits(return_X_y=True))
    # The distances are exact and the sort is stable, so ties fall alike on every machine.
    distances = torch.cdist(pixels, pixels).fill_diagonal_(torch.inf)
    nearest = distances.argsort(stable=True)[:, :DIGIT_NEIGHBORS]
    nodes = torch.arange(len(pixels)).repeat_interleave(DIGIT_NEIGHBORS)
    edge_index = to_undirected(torch.stack([nodes, nearest.flatten()]))
    return Data(x=pixels.float(), edge_index=edge_index, y=labels)


def _planetoid(name: str) -> Data:
    folder = raw_folder(published_files(name))
    with warnings.catch_warnings(action="ignore"):  # The pickles are from old NumPy and SciPy.
        data = read_planetoid_data(str(folder), name)
    # CiteSeer fills gaps in its ids with featureless nodes of class 0. They have no true label.
    data.y[~data.x.any(dim=1)] = -1
    return data


def read_npz(name: str, *, largest_component: bool) -> Data:
    """What PyG's Amazon and Coauthor classes read, without their gigabyte of dense features."""
    (file,) = files = published_files(name)
    with np.load(raw_folder(files) / Path(file.path).name) as arrays:
        features, adjacency = (
            scipy.sparse.csr_array(
                tuple(arrays[f"{matrix}_{part}"] for part in ("data", "indices", "indptr")),
                shape=arrays[f"{matrix}_shape"],
            )
            for matrix in ("attr", "adj")
        )
        labels = arrays["labels"]
    if largest_component:
        _, components = connected_components(adjacency, directed=False)
        keep = np.flatnonzero(components == np.bincount(components).argmax())
        features, adjacency, labels = features[keep], adjacency[keep][:, keep], labels[keep]
    words = torch.from_numpy(np.stack(features.nonzero())).long()
    x = torch.sparse_coo_tensor(
        words, torch.ones(words.shape[1]), features.shape, check_invariants=True
    )
    edge_index = torch.from_numpy(np.stack((adjacency + adjacency.T).nonzero())).long()
    return Data(x=x.coalesce(), edge_index=edge_index, y=torch.from_numpy(labels).long())


def _amazon(name: str) -> Data:
    return read_npz(name, largest_component=True)


def _coauthor(name: str) -> Data:
    return read_npz(name, largest_component=False)


def _geom_gcn(name: str) -> Data:
    # PyG writes beside the raw files, whose folder may be read-only.
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, name)
        (root / "raw").mkdir(parents=True)
        files = published_files(name)
        folder = raw_folder(files)
        for file in files:
            shutil.copyfile(folder / Path(file.path).name, Path(scratch, file.path))
        with redirect_stderr(io.StringIO()):
            return (Actor(str(root)) if name == "Actor" else WebKB(scratch, name))[0]


SOURCES: dict[str, Callable[[str], Data]] = {
    "digits": _digits,
    "Cora": _planetoid,
    "CiteSeer": _planetoid,
    "PubMed": _planetoid,
    "Computers": _amazon,
    "Photo": _amazon,
    "CS": _coauthor,
    "Physics": _coauthor,
    "Actor": _geom_gcn,
    "texas": _geom_gcn,
    "wisconsin": _geom_gcn,
}


def canonical_name(name: str) -> str:
    """A graph's name as `SOURCES` spells it."""
    for known in SOURCES:
        if known.lower() == name.strip().lower():
            return known
    raise GraphRegError(f"There is no graph named {name!r}; choose one of {', '.join(SOURCES)}.")


def load_graph(name: str) -> Data:
    """Read a named graph, downloading it if need be.

    Example:
        >>> load_graph("digits").x.shape  # (nodes, features)
        torch.Size([1797, 64])
    """
    name = canonical_name(name)
    return SOURCES[name](name)
