"""Auto on tags, numbers, rankings, edges with columns, foreign keys, and labels that come later.

    python benchmarks/tasks.py FOLDER GENERAL

FOLDER has a folder for each graph named below, and GENERAL is the folder of general.py; the manual
says where they come from. Scores are on hidden labels. A stopped run goes on where it was.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from itertools import product
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import average_precision_score, r2_score

from graph_reg import GraphClassifier, GraphRegressor
from graph_reg.core.files import write_atomically
from graph_reg.experiments.run import isolated
from graph_reg.graph.propagation import page_rank

Row = dict[str, Any]
COUNTY = ("income", "education", "unemployment", "election")
FIRST_SHARE, LATER_SHARES = 0.05, (0.075, 0.15, 0.55)
SHARE_OF_CASES = 0.1


def read(folder: Path, seed: int) -> tuple[pd.DataFrame, dict[str, Any], np.ndarray]:
    """The node table, the other inputs, and a random number from 0 to 1 for each node."""
    nodes = pd.read_csv(folder / "nodes.csv", dtype={"label": str})
    inputs = {"edges": folder / "edges.csv", "features": next(folder.glob("features.npz"), None)}
    return nodes, inputs, np.random.default_rng(seed).permutation(len(nodes)) / len(nodes)


def hidden(nodes: pd.DataFrame, label: str, is_kept: Any) -> pd.DataFrame:
    return nodes.assign(**{label: nodes[label].where(is_kept)})


def with_estimate(model: Any, score: float) -> Row:
    estimate = model.result_["estimate"]
    return {"covered": estimate and estimate["interval"][0] <= score <= estimate["interval"][1]}


def tags(folder: Path, seed: int) -> Row:
    """On a published split, whose validation labels train too."""
    nodes, inputs, _ = read(folder, seed)
    masks = np.load(folder / "splits.npz")["test"]
    is_test = masks[seed % len(masks)]
    row: Row = {}
    known, truth = hidden(nodes, "labels", ~is_test), nodes.labels.where(is_test)
    for title, method in ("Auto", "Auto"), ("NASA", "NASA"), ("GCN", "Supervised"):
        model = GraphClassifier(method, seed=seed, verbose=False)
        row[title] = model.fit(known, label="labels", task="tags", **inputs).score(y=truth)
        row |= with_estimate(model, row[title]) if method == "Auto" else {}
    return row


def number(folder: Path, seed: int, label: str) -> Row:
    """With 60% labelled. The heavy-tailed views are scored by their logarithm."""
    nodes, inputs, draws = read(folder, seed)
    scale: Callable[[Any], Any] = np.log1p if label == "views" else np.asarray
    is_scored = (draws >= 0.6) & nodes[label].notna()
    known, truth = hidden(nodes, label, draws < 0.6), nodes[label][is_scored]
    row: Row = {"graph": f"{folder.name}: {label}"}
    for title, method in ("Auto", "Auto"), ("GCN", "Supervised"):
        model = GraphRegressor(method, seed=seed, verbose=False).fit(known, label=label, **inputs)
        found = model.predict_table()[is_scored]
        row[title] = r2_score(scale(truth), scale(found.prediction))
        row[f"{title}, within the interval"] = truth.between(found.low, found.high).mean()
        if method == "Auto" and not model.result_["is_tamed"]:
            row |= with_estimate(model, row[title])
    return row


def edge_summaries(folder: Path, seed: int) -> Row:
    """The average precision for the rarer class, with half labelled."""
    nodes, inputs, draws = read(folder, seed)
    is_scored, rare = (draws >= 0.5) & nodes.label.notna(), nodes.label.value_counts().idxmin()
    row = {}
    for title, is_on in ("with summaries", True), ("without", False):
        model = GraphClassifier(seed=seed, verbose=False)
        model.fit(
            hidden(nodes, "label", draws < 0.5), label="label", edge_summaries=is_on, **inputs
        )
        found = model.predict_table()[f"p_{rare}"]
        row[title] = average_precision_score(nodes.label[is_scored] == rare, found[is_scored])
    return row


def foreign_keys(folder: Path, seed: int) -> Row:
    """The accuracy for a track's genre, with the tracks of half the albums labelled."""
    tracks = pd.read_csv(folder / "Track.csv")
    others = [path for path in sorted(folder.glob("*.csv")) if path.stem != "Track"]
    is_kept = np.random.default_rng(seed).random(tracks.AlbumId.max() + 1)[tracks.AlbumId] < 0.5
    known, row = hidden(tracks, "GenreId", is_kept), {}
    for title, tables in ("all tables", [known, *others]), ("tracks alone", known):
        model = GraphClassifier(seed=seed, verbose=False).fit(tables, label="GenreId", id="TrackId")
        found = pd.Series(model.predict()[: len(tracks)]).astype(float)
        row[title] = (found == tracks.GenreId)[~is_kept].mean()
    return row


def ranking(folder: Path, seed: int) -> Row:
    """The average precision for the second largest class, of which a tenth is confirmed."""
    nodes, inputs, draws = read(folder, seed)
    is_case = (nodes.label == nodes.label.value_counts().index[1]).to_numpy()
    is_known = is_case & (draws < SHARE_OF_CASES)
    model = GraphClassifier(seed=seed, verbose=False)
    model.fit(hidden(nodes, "label", is_known), label="label", **inputs)

    def score(scores: Any) -> float:
        return average_precision_score(is_case[~is_known], scores[~is_known])

    assert model._model is not None
    graph, seeds = model._model.data.graph, torch.from_numpy(is_known).float()[:, None]
    walks = graph.neighbor_mean_matrix.T, graph.neighbor_mean_matrix, graph.gcn_matrix
    ranks = (page_rank(m, seeds, 100, restart) for m, restart in product(walks, (0.05, 0.15, 0.5)))
    return {
        "Auto": score(model.predict_table().score),
        "personalized PageRank, best of 9": max(score(each[:, 0]) for each in ranks),
        "chance": is_case[~is_known].mean(),
    }


def new_labels(folder: Path, seed: int) -> Row:
    """The accuracy on nodes that never get a label."""
    nodes, inputs, draws = read(folder, seed)
    is_scored = (draws >= max(LATER_SHARES)) & nodes.label.notna()

    def fitted(share: float) -> GraphClassifier:
        known = hidden(nodes, "label", draws < share)
        return GraphClassifier(seed=seed, verbose=False).fit(known, label="label", **inputs)

    def accuracy(predictions: np.ndarray) -> float:
        return (predictions == nodes.label)[is_scored].mean()

    model = fitted(FIRST_SHARE)
    row = {"as fitted": accuracy(model.predict())}
    for share in LATER_SHARES:
        later = model.predict(hidden(nodes, "label", draws < share), **inputs)
        row[f"{share:.1%}, predict"] = accuracy(later)
        row[f"{share:.1%}, new fit"] = accuracy(fitted(share).predict())
    return row


def planned(folder: Path, general: Path) -> Iterator[tuple[Any, ...]]:
    """Each run's function and its arguments."""
    graphs = {
        tags: [folder / name for name in ("humloc", "pcg", "blogcatalog")],
        edge_summaries: [folder / "amlsim", folder / "bitcoin_otc_fraud"],
        foreign_keys: [folder / "chinook"],
        ranking: [folder / "amlsim", general / "lastfm"],
        new_labels: [general / name for name in ("amherst", "cora", "lastfm")],
    }
    for measure, paths in graphs.items():
        yield from ((measure, path, seed) for path, seed in product(paths, range(3)))
    numbers = [*product([folder / "county_2012"], COUNTY), (folder / "twitch_views", "views")]
    yield from ((number, path, seed, label) for (path, label), seed in product(numbers, range(5)))


def stored(output: Path, measure: Any, folder: Path, seed: int, *further: str) -> Row:
    path = output / f"{', '.join([measure.__name__, folder.name, *further, str(seed)])}.json"
    if not path.exists():
        with isolated():
            write_atomically(path, json.dumps(measure(folder, seed, *further)))
    known = {"part": measure.__name__, "graph": folder.name, "seed": seed}
    return known | json.loads(path.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("general", type=Path)
    parser.add_argument("--output", type=Path, default=Path("runs/tasks"))
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    jobs = [(options.output, *job) for job in planned(options.folder, options.general)]
    with get_context("spawn").Pool(options.workers) as pool:
        runs = pd.DataFrame(pool.starmap(stored, jobs, chunksize=1)).astype({"covered": float})
    runs.round(4).to_csv(options.output / "runs.csv", index=False)
    for part, rows in runs.groupby("part", sort=False):
        means = rows.dropna(axis=1, how="all").drop(columns=["part", "seed"])
        print(
            f"{part}\n\n{means.groupby('graph', sort=False).mean().to_markdown(floatfmt='.3f')}\n"
        )


if __name__ == "__main__":
    main()
