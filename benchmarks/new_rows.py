"""How long predict_new takes for one node, and how often it agrees with a full prediction.

    python benchmarks/new_rows.py FOLDER [FOLDER ...]

Each FOLDER is a graph as for general.py. Some unlabelled nodes are kept out of the fit, and are
then added one at a time.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from graph_reg import GraphClassifier

LABELLED = 0.1


def measure(folder: Path, count: int) -> dict[str, Any]:
    nodes, edges = pd.read_csv(folder / "nodes.csv"), pd.read_csv(folder / "edges.csv")
    file = next(folder.glob("features.npz"), None)
    matrix = None if file is None else scipy.sparse.load_npz(file).tocsr()
    order = np.random.default_rng(0).permutation(len(nodes))
    nodes["label"] = nodes.label.where(nodes.index.isin(order[: int(LABELLED * len(nodes))]))
    old, new = np.sort(order[:-count]), order[-count:]

    def inputs(rows: Any, links: pd.DataFrame) -> dict[str, Any]:
        features = None if matrix is None else matrix[rows]
        return {"nodes": nodes.iloc[rows], "edges": links, "features": features}

    new_ends = edges.isin(nodes.id[new].tolist()).sum(axis=1)
    model = GraphClassifier(verbose=False).fit(**inputs(old, edges[new_ends == 0]), label="label")
    runs = []
    for row in new:
        is_own = (new_ends == 1) & (edges == nodes.id[row]).any(axis=1)
        alone, whole = (
            inputs([row], edges[is_own]),
            inputs([*old, row], edges[is_own | (new_ends == 0)]),
        )
        started = time.perf_counter()
        quick = model.predict_new(**alone).prediction.iloc[0]
        between = time.perf_counter()
        full = model.predict(**whole)[-1]
        runs.append((quick == full, between - started, time.perf_counter() - between))
    agrees, quick_times, full_times = np.transpose(runs)
    return {
        "graph": folder.name,
        "agreement, %": 100 * agrees.mean(),
        "median, ms": 1000 * np.median(quick_times),
        "mean, ms": 1000 * quick_times.mean(),
        "under 50 ms, %": 100 * (quick_times < 0.05).mean(),
        "predict, ms": 1000 * np.median(full_times),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--count", type=int, default=300)
    options = parser.parse_args()
    rows = pd.DataFrame(measure(folder, options.count) for folder in options.folders)
    print(rows.to_markdown(index=False, floatfmt=".1f"))


if __name__ == "__main__":
    main()
