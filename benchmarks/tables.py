"""Default NASA and Supervised on graphs kept as tables, beside PyG's label propagation.

    python benchmarks/tables.py FOLDER

FOLDER holds the files named below; docs/results.md says where they are published. Label propagation
gets the same splits, and on each the best of its settings by validation accuracy.
"""

import argparse
import itertools
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch_geometric.nn.models import LabelPropagation

from graph_reg import TableDataModule
from graph_reg.experiments import Report, Suite, benchmark
from graph_reg.experiments.benchmarking import DEFAULT_OUTPUT

GRAPHS = {
    "cora_linqs": (-1, {"nodes": "cora.content", "edges": "cora.cites"}),
    "facebook_pages": (
        "page_type",
        {
            "nodes": "facebook_target.csv",
            "edges": "facebook_edges.csv",
            "features": "facebook.json",
        },
    ),
    "lastfm_asia": (
        "target",
        {"nodes": "lastfm_asia_target.csv", "edges": "lastfm_asia_edges.csv"},
    ),
    "polbooks_gephi": (
        "political_ideology",
        {"nodes": "political-books-nodes.csv", "edges": "political-books-edges.csv"},
    ),
}
SPLITS = 5


def label_propagation(settings: dict[str, Any], split_seed: int) -> dict[str, float]:
    data = TableDataModule(**settings, split_seed=split_seed)
    data.setup()
    train = data.train_labels
    seeds = torch.zeros(data.graph.num_nodes, data.num_classes)
    seeds[train.nodes, train.classes] = 1
    scores = []
    for steps, alpha in itertools.product([3, 10, 50], [0.5, 0.9, 0.99]):
        predictions = LabelPropagation(steps, alpha)(seeds, data.graph.edge_index).argmax(dim=1)
        parts = {"val_acc": data.val_labels, "test_acc": data.test_labels}
        scores.append(
            {
                name: float((predictions[p.nodes] == p.classes).float().mean())
                for name, p in parts.items()
            }
        )
    return max(scores, key=lambda score: score["val_acc"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    datasets = {
        name: {"label": label, "train_per_class": 20}
        | {role: str(options.folder / name / file) for role, file in files.items()}
        for name, (label, files) in GRAPHS.items()
    }
    suite = Suite(["Supervised", "NASA"], datasets, runs=SPLITS, name="tables")
    trained = benchmark(suite, workers=options.workers)
    propagated = [
        {"method": "Label propagation", "dataset": name, "split_seed": split_seed, "seed": 0}
        | label_propagation(settings, split_seed)
        for name, settings in datasets.items()
        for split_seed in range(SPLITS)
    ]
    report = Report(pd.concat([trained.runs, pd.DataFrame(propagated)]), trained.baseline)
    report.save(Path(DEFAULT_OUTPUT), suite.name)
    print(report.table())


if __name__ == "__main__":
    main()
