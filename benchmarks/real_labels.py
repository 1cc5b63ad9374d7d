"""Auto's estimate and accuracy where the labelled nodes are no random sample.

    python benchmarks/real_labels.py FOLDER

FOLDER is as for general.py. A stopped run goes on where it was.
"""

import json
import time
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
import scipy.sparse
import torch
from general import planned
from lightning import seed_everything
from sklearn.decomposition import TruncatedSVD

from graph_reg import Auto, TableDataModule, train
from graph_reg.core.files import write_atomically
from graph_reg.experiments.run import isolated
from graph_reg.metrics.scores import headline, overall_scores, score_interval

SEEDS = {"random": 3, "class": 3, "community": 3, "column": 3, "degree": 3, "5 a class": 15}
SHARE, MOST_OF_A_CLASS = 0.3, 100


def labelled(folder: Path, nodes: pd.DataFrame, way: str, draw: np.random.Generator) -> np.ndarray:
    """Which nodes keep their labels. Ids are row numbers."""
    noise, by_class = pd.Series(draw.random(len(nodes))), nodes.groupby("label").label
    ranks = noise.groupby(nodes.label).rank()
    if way == "5 a class":
        return (ranks <= 5).to_numpy()
    if way == "class":
        each = min(MOST_OF_A_CLASS, SHARE * len(nodes) / nodes.label.nunique())
        return (ranks <= (by_class.transform("size") / 2).clip(upper=each)).to_numpy()
    order = np.lexsort((noise, priorities(folder, nodes, way, draw)))
    order = order[nodes.label.notna().to_numpy()[order]]
    return np.isin(np.arange(len(nodes)), order[: int(SHARE * len(order))])


def priorities(folder: Path, nodes: pd.DataFrame, way: str, draw: np.random.Generator) -> Any:
    """The nodes with the lowest are labelled."""
    graph = nx.empty_graph(len(nodes))
    graph.add_edges_from(pd.read_csv(folder / "edges.csv").to_numpy().tolist())
    adjacency, found = nx.to_scipy_sparse_array(graph, dtype=float), np.zeros(len(nodes))
    if way == "degree":
        return -adjacency.sum(axis=1)
    if way == "community":
        seed = int(draw.integers(2**31))
        for members in nx.community.louvain_communities(graph, resolution=6, seed=seed):
            found[list(members)] = draw.random()
    if way == "column":
        numbers = nodes.drop(columns=["id", "label"]).select_dtypes("number")
        columns = numbers.loc[:, numbers.nunique() > 10].to_numpy()
        if columns.size == 0:  # Then by a principal component, which the model is not given.
            file = folder / "features.npz"
            matrix = scipy.sparse.load_npz(file) if file.exists() else numbers.to_numpy()
            matrix = matrix if matrix.shape[1] else adjacency
            columns = TruncatedSVD(4, random_state=0).fit_transform(matrix.astype(float))
        return columns[:, draw.integers(columns.shape[1])]
    return found


def measure(folder: Path, way: str, seed: int) -> dict[str, Any]:
    nodes, draw = (
        pd.read_csv(folder / "nodes.csv", dtype={"label": str}),
        np.random.default_rng(seed),
    )
    is_kept = labelled(folder, nodes, way, draw)
    while nodes.label[is_kept].nunique() < 2:  # Nothing can be learned from one class.
        is_kept = labelled(folder, nodes, way, draw)
    features = next(folder.glob("features.npz"), None)
    inputs = nodes.assign(label=nodes.label.where(is_kept)), folder / "edges.csv", "label", features
    hidden = np.flatnonzero(~is_kept & nodes.label.notna())

    def fitted(adaptive: bool) -> dict[str, Any]:
        data = TableDataModule(*inputs, val_fraction=0, test_fraction=0, keep_leaks=not adaptive)
        data.setup()
        seed_everything(seed, verbose=False)
        auto, started = Auto(adaptive=adaptive), time.process_time()
        train(auto, data)
        seconds, model = time.process_time() - started, auto.fitted_on(data)
        # A node of a class that has no label is always wrong.
        truth = torch.from_numpy(pd.Index(data.class_names).get_indexer(nodes.label[hidden]))
        logits, score, is_known = model.logits[hidden], headline(data.num_classes), truth >= 0
        found = overall_scores(logits[is_known], truth[is_known], data.class_names)
        offsets = torch.tensor(auto.calibration.values.get("class_offsets", 0.0))
        estimate = auto.findings["estimate"]
        if not adaptive:  # As if the labels were a random sample.
            assert model.cross_validated is not None
            classes = model.cross_validated.labels.classes
            value = overall_scores(model.cross_validated.plain, classes, data.class_names)[score]
            interval = score_interval(score, value, classes, data.num_unlabelled)
            estimate = {"value": value, "interval": interval}
        return {
            "accuracy": float((logits.argmax(dim=1) == truth).float().mean()),
            "without shares": float(((logits - offsets).argmax(dim=1) == truth).float().mean()),
            "score": found[score] * float(is_known.float().mean()),
            "estimate": estimate and estimate["value"],
            "low": estimate and estimate["interval"][0],
            "high": estimate and estimate["interval"][1],
            "seconds": seconds,
        }

    return {"Auto": fitted(adaptive=True), "plain": fitted(adaptive=False)}


def stored(output: Path, folder: Path, way: str, seed: int) -> pd.DataFrame:
    path = output / f"{folder.name}, {way}, {seed}.json"
    if not path.exists():
        with isolated():
            write_atomically(path, json.dumps(measure(folder, way, seed)))
    about = {"graph": folder.name, "way": way, "seed": seed}
    fits = json.loads(path.read_bytes()).items()
    return pd.DataFrame([about | {"model": model} | row for model, row in fits])


def report(runs: pd.DataFrame) -> None:
    runs = runs.astype(dict.fromkeys(["estimate", "low", "high"], float))
    is_stated = runs.estimate.notna()
    figures = runs[["accuracy", "without shares", "score"]].assign(
        stated=is_stated,
        covered=runs.score.between(runs.low, runs.high).astype(float).where(is_stated),
        error=(runs.estimate - runs.score).abs(),
        width=runs.high - runs.low,
    )
    groups = [runs.model, runs.way]
    table = 100 * figures.groupby(groups, sort=False).mean()
    table["low above truth"] = 100 * (runs.low - runs.score).groupby(groups).max()
    table["seconds"] = runs.seconds.groupby(groups).mean()
    for model in "Auto", "plain":
        print(f"{model}\n\n{table.loc[model].to_markdown(floatfmt='.2f')}\n")


def main() -> None:
    options, jobs = planned(__doc__, "runs/real_labels", SEEDS)
    with get_context("spawn").Pool(options.workers) as pool:
        runs = pd.concat(pool.starmap(stored, jobs, chunksize=1), ignore_index=True)
    runs.round(4).to_csv(options.output / "runs.csv", index=False)
    report(runs)


if __name__ == "__main__":
    main()
