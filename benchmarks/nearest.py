"""Tables without an edge list: the time to find each row's nearest, and the index's recall.

    python benchmarks/nearest.py FOLDER

FOLDER is as for general.py. Each table is read in a process of its own. Linux only.
"""

import argparse
import multiprocessing
import time
from pathlib import Path

import numpy as np
import pandas as pd
from generated import generated_tables
from sklearn.metrics import pairwise_distances
from speed import peak_resident_megabytes
from tabulate import tabulate

from graph_reg import TableDataModule
from graph_reg.graph.features import as_array

COLUMNS = {
    "4 numbers, a category and a text": [*"abcd", "region", "text"],
    "A text alone": ["text"],
    "4 numbers": [*"abcd"],
}
REAL = ["facebook", "photo", "actor"]
CHECKED_ROWS = 300


def measure(name: str, size: int, folder: Path) -> dict[str, str]:
    if name in COLUMNS:
        data = TableDataModule(generated_tables(size, 300)[0][[*COLUMNS[name], "label"]], None, -1)
    else:
        data = TableDataModule(folder / "nodes.csv", None, "label", folder / "features.npz")
    started = time.perf_counter()
    data.setup()
    seconds, peak = time.perf_counter() - started, peak_resident_megabytes()
    return {
        "Table": name,
        "Rows": f"{data.graph.num_nodes:,}",
        "Seconds": f"{seconds:.1f}",
        "Peak MB": f"{peak:,}",
        **quality(data, np.arange(size) % 10 if size else data.labels.numpy()),
    }


def quality(data: TableDataModule, classes: np.ndarray) -> dict[str, str]:
    """A neighbour counts as recalled if it is no further than the true last one."""
    assert data.scaler.nearest is not None
    points, found = as_array(data.features), data.scaler.nearest.rows.numpy()
    rows = pd.RangeIndex(len(found)).to_series().sample(CHECKED_ROWS, random_state=0).to_numpy()
    metric = "cosine" if data.scaler.has_sparse_block else "euclidean"
    distances = pairwise_distances(points[rows], points, metric)
    distances[np.arange(len(rows)), rows] = np.inf
    found, exact = found[rows], distances.argsort(axis=1)[:, : found.shape[1]]
    last = np.take_along_axis(distances, exact[:, -1:], axis=1)
    alike = [(classes[each] == classes[rows, None]).mean() for each in (found, exact)]
    return {
        "Recall": f"{(np.take_along_axis(distances, found, axis=1) <= last + 1e-6).mean():.0%}",
        "Of the same class (exact search)": "{:.0%} ({:.0%})".format(*alike),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", nargs="+", type=int, default=[20_000, 200_000])
    options = parser.parse_args()
    jobs = [(name, size, options.folder) for name in COLUMNS for size in options.rows]
    jobs += [(name, 0, options.folder / name) for name in REAL]
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        print(tabulate(pool.starmap(measure, jobs, 1), "keys", "github", disable_numparse=True))


if __name__ == "__main__":
    main()
