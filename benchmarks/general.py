"""Auto beside NASA and three simple baselines, on graphs of many kinds with most labels hidden.

    python benchmarks/general.py FOLDER

FOLDER has a folder for each graph, with nodes.csv (id, any columns, label), edges.csv and perhaps
features.npz; docs/auto.md says where they come from. A stopped run goes on where it was.
"""

import argparse
import json
import time
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from generated import kept_labels
from lightning import seed_everything
from sklearn.ensemble import HistGradientBoostingClassifier

from graph_reg import NASA, Auto, TableDataModule, train
from graph_reg.core.files import write_atomically
from graph_reg.ensemble import Member, Task
from graph_reg.ensemble.linear import OwnColumns
from graph_reg.ensemble.propagation import Propagation
from graph_reg.experiments.run import isolated
from graph_reg.graph import Labels
from graph_reg.metrics.scores import TITLES, headline, overall_scores

SEEDS = {"half": 3, "5 a class": 5}
SHOWN = ["Auto", "NASA", "propagation", "regression", "boosted trees", "best member"]


def boosted_trees(task: Task, labels: Labels, nodes: torch.Tensor) -> torch.Tensor:
    is_wide = task.features.shape[1] > 64
    x = task.features @ task.components[:, :48].float() if is_wide else task.features.to_dense()
    leaf = int(np.clip(len(labels) // 20, 2, 20))
    model = HistGradientBoostingClassifier(
        max_depth=4,
        min_samples_leaf=leaf,
        l2_regularization=1,
        max_features=0.3,
        early_stopping=False,
        random_state=0,
    ).fit(x[labels.nodes], labels.classes)
    probabilities = torch.zeros(len(nodes), task.num_classes, dtype=torch.float64)
    probabilities[:, model.classes_] = torch.from_numpy(model.predict_proba(x[nodes]))
    return probabilities.clamp_min(1e-30).log()


def measure(folder: Path, budget: str, seed: int, is_timed: bool) -> dict[str, Any]:
    nodes = pd.read_csv(folder / "nodes.csv", dtype={"label": str})
    is_kept = nodes.index.isin(kept_labels(nodes.label, budget, seed))
    features = next(folder.glob("features.npz"), None)
    inputs = nodes.assign(label=nodes.label.where(is_kept)), folder / "edges.csv", "label", features
    data = TableDataModule(*inputs, val_fraction=0, test_fraction=0)
    data.setup()
    hidden = torch.from_numpy(np.flatnonzero(~is_kept & nodes.label.notna()))
    truth = torch.from_numpy(pd.Index(data.class_names).get_indexer(nodes.label[hidden.numpy()]))

    def score(logits: torch.Tensor) -> float:
        """A node of a class that has no label is always wrong."""
        found = overall_scores(logits[truth >= 0], truth[truth >= 0], data.class_names)
        return found[headline(data.num_classes)] * float((truth >= 0).float().mean())

    def fitted(method: Any, on: TableDataModule) -> tuple[Any, float]:
        seed_everything(seed, verbose=False)
        module, started = method(), time.process_time()
        train(module, on)
        return module, time.process_time() - started

    def of_member(member: Member, state: Any = None) -> float:
        state = member.fit(task, labels) if state is None else state
        return score(member.logits(task, labels, state, hidden))

    # Where the nodes have no columns, the baselines get those that are derived from the edges.
    task = Task(data.features, data.graph, data.num_classes, data.num_features)
    (auto, seconds), labels, batch = fitted(Auto, data), data.train_labels, data.evaluation_batch()
    members = [of_member(auto.members[n], state) for n, state in auto.model.states.items()]
    estimate = auto.findings["estimate"] or {"value": None, "interval": [None, None]}
    row = {
        "score": TITLES[headline(data.num_classes)],
        "Auto": score(auto.predictor.predict(batch, hidden).log()),
        "NASA": score(fitted(NASA, data)[0].predictor.predict(batch, hidden).log()),
        "propagation": of_member(Propagation()),
        "regression": of_member(OwnColumns()),
        "boosted trees": score(boosted_trees(task, labels, hidden)),
        "best member": max(members),
        "estimate": estimate["value"],
        "low": estimate["interval"][0],
        "high": estimate["interval"][1],
        "seconds": seconds,
    }
    if is_timed:  # Against NASA as it comes, with validation and test labels.
        (usual := TableDataModule(*inputs)).setup()
        row["NASA seconds"] = fitted(NASA, usual)[1]
    return {"graph": folder.name, "budget": budget, "seed": seed, **row}


def stored(output: Path, folder: Path, budget: str, seed: int, is_timed: bool) -> dict[str, Any]:
    path = output / f"{folder.name}, {budget}, {seed}.json"
    if not path.exists():
        with isolated():
            write_atomically(path, json.dumps(measure(folder, budget, seed, is_timed)))
    return json.loads(path.read_bytes())


def report(runs: pd.DataFrame) -> None:
    runs = runs.assign(
        error=(runs.estimate - runs.Auto).abs(),
        covered=runs.Auto.between(runs.low, runs.high),
        time=runs.seconds / runs["NASA seconds"],
    )
    for budget, rows in runs.groupby("budget", sort=False):
        for score, some in rows.groupby("score", sort=False):
            means = some.groupby("graph")[[*SHOWN, "time"]].mean().rename_axis(str(score))
            means[SHOWN] *= 100
            means.loc["**mean**"] = means.mean()
            print(f"{budget}\n\n{means.to_markdown(floatfmt='.1f')}\n")
        print(f"The estimate is off by {100 * rows.error.mean():.1f} points on average.")
        print(f"The interval covers {rows.covered.sum()} of {rows.estimate.count()} runs.")
        print(f"The estimate is withheld in {rows.estimate.isna().sum()}.\n")


def planned(
    description: str, output: str, seeds: dict[str, int]
) -> tuple[argparse.Namespace, list[tuple[Path, Path, str, int]]]:
    """The command line's options, and each run's output folder, graph, key in `seeds` and seed."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, help=f"by default {seeds}")
    parser.add_argument("--output", type=Path, default=Path(output))
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    return options, [
        (options.output, path.parent, key, options.first_seed + n)
        for key, count in seeds.items()
        for n in range(options.seeds or count)
        for path in sorted(options.folder.glob("*/nodes.csv"))
    ]


def main() -> None:
    options, plan = planned(__doc__, "runs/general", SEEDS)
    jobs = [(*job, job[-1] == options.first_seed) for job in plan]
    with get_context("spawn").Pool(options.workers) as pool:
        runs = pd.DataFrame(pool.starmap(stored, jobs, chunksize=1))
    runs.round(4).to_csv(options.output / "runs.csv", index=False)
    report(runs)


if __name__ == "__main__":
    main()
