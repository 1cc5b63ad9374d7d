"""Untuned Auto on the splits for which Luo et al. (2024) tune a network for each graph.

    python benchmarks/published_splits.py FOLDER

FOLDER has minesweeper/ and chameleon_filtered/, each as for general.py and with a splits.npz, and
tunedgnn_splits/ with such a file for each other graph. These files hold the masks train, val and
test, of shape (splits, nodes). A stopped run goes on where it was.
"""

import argparse
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from graph_reg import GraphClassifier
from graph_reg.core.files import write_atomically
from graph_reg.data.sources import read_npz
from graph_reg.data.splits import PARTS
from graph_reg.experiments.run import isolated
from graph_reg.metrics.scores import headline

TABLES = ["minesweeper", "chameleon_filtered"]
NAMED = {
    "Photo": "amazon-photo",
    "Computers": "amazon-computer",
    "CS": "coauthor-cs",
    "Physics": "coauthor-physics",
}
SPLITS, SEEDS = 10, 3


def measure(folder: Path, name: str, run: int) -> float:
    """A run is another split of a table, or another seed on a named graph's one split."""
    model = GraphClassifier(seed=run, verbose=False)
    if name in NAMED:
        graph, masks = (
            read_npz(name, largest_component=False),
            np.load(folder / "tunedgnn_splits" / f"{NAMED[name]}.npz"),
        )
        model.fit(
            graph.update({f"{part}_mask": torch.from_numpy(masks[part][0]) for part in PARTS})
        )
    else:
        folder, masks = folder / name, np.load(folder / name / "splits.npz")
        parts = np.select([masks[part][run] for part in PARTS], PARTS, "")
        nodes = pd.read_csv(folder / "nodes.csv").assign(part=parts)
        features = next(folder.glob("features.npz"), None)
        model.fit(nodes, folder / "edges.csv", "label", features=features, split="part")
    return model.result_[f"test_{headline(len(model.classes_))}"]


def stored(output: Path, folder: Path, name: str, run: int) -> tuple[str, float]:
    path = output / f"{name}, {run}.json"
    if not path.exists():
        with isolated():
            write_atomically(path, str(measure(folder, name, run)))
    return name, 100 * float(path.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--output", type=Path, default=Path("runs/published_splits"))
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    counts = dict.fromkeys(TABLES, SPLITS) | dict.fromkeys(NAMED, SEEDS)
    jobs = [(options.output, options.folder, n, run) for n in counts for run in range(counts[n])]
    with get_context("spawn").Pool(options.workers) as pool:
        runs = pd.DataFrame(pool.starmap(stored, jobs, chunksize=1), columns=["graph", "score"])
    table = runs.groupby("graph", sort=False).score.agg(["mean", "std"])
    print(table.to_markdown(floatfmt=".2f"))


if __name__ == "__main__":
    main()
