"""Suggested nodes against random ones, and how many flipped labels Auto finds.

    python benchmarks/labelling.py FOLDER

FOLDER is as for general.py. A stopped run goes on where it was.
"""

import argparse
import json
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from graph_reg import GraphClassifier
from graph_reg.core.figures import file_content, new_figure
from graph_reg.core.files import write_atomically
from graph_reg.experiments.run import isolated

BUDGETS = (2, 5, 10, 20)
PICTURED = ["cora", "citeseer", "photo", "lastfm"]
FLIPPED = ["cora", "citeseer"]


def read(folder: Path) -> tuple[pd.Series, dict[str, Any]]:
    """The labels by id, and the inputs without them."""
    nodes = pd.read_csv(folder / "nodes.csv", dtype={"label": str})
    inputs = {"edges": folder / "edges.csv", "features": next(folder.glob("features.npz"), None)}
    return nodes.set_index("id").label, {"nodes": nodes.drop(columns="label"), **inputs}


def curve(folder: Path, way: str, seed: int) -> list[dict[str, Any]]:
    """Each round adds nodes up to the next budget. The score is on those that are left."""
    (truth, inputs), rows = read(folder), []
    classes, known = truth.nunique(), pd.DataFrame({"id": truth.index[:0], "label": ""})
    model, order = (
        GraphClassifier(seed=seed, verbose=False),
        truth.sample(frac=1, random_state=seed),
    )
    for budget in BUDGETS:
        count = min(budget * classes, len(truth) // 2) - len(known)
        if way == "random":
            known = order.dropna()[: len(known) + count].reset_index()
        elif count:
            # A node whose true label is unknown stays blank, and is no part of the budget.
            new = model.suggest(
                **inputs, label_files=known, count=4 * count if truth.hasnans else count
            )
            new = new.assign(label=truth[new.id].array).dropna(subset="label").head(count)
            known = pd.concat([known, new[["id", "suggested", "label"]]])
        hidden = truth.drop(known.id).dropna()
        row = {"score": 0.5 if classes == 2 else (hidden == known.label.iloc[0]).mean()}
        if known.label.nunique() > 1:
            found = model.fit(**inputs, label_files=known).predict_table().set_index("id")
            row = {"score": (found.prediction[hidden.index] == hidden).mean()}
            row["validated"] = model.result_["val_roc_auc" if classes == 2 else "val_acc"]
            if classes == 2:
                name = model.classes_[1]
                row["score"] = roc_auc_score(hidden == name, found[f"p_{name}"][hidden.index])
        rows.append({"budget": budget, **row})
    return rows


def flips(folder: Path, way: str, seed: int) -> list[dict[str, Any]]:
    """Half of the nodes are labelled, and 5% of those wrongly."""
    (truth, inputs), draw = read(folder), np.random.default_rng(seed)
    known = truth.dropna().sample(frac=0.5, random_state=seed)
    wrong, names = known.index[: round(0.05 * len(known))], sorted(known.unique())
    known[wrong] = [draw.choice([n for n in names if n != own]) for own in known[wrong]]
    model = GraphClassifier(seed=seed, verbose=False).fit(**inputs, label_files=known.reset_index())
    return [{"score": model.suspect_labels().id.head(len(wrong)).isin(wrong).sum() / len(wrong)}]


def stored(output: Path, folder: Path, way: str, seed: int) -> pd.DataFrame:
    path = output / f"{folder.name}, {way}, {seed}.json"
    if not path.exists():
        with isolated():
            rows = (flips if way == "flips" else curve)(folder, way, seed)
        write_atomically(path, json.dumps(rows))
    return pd.DataFrame(json.loads(path.read_bytes())).assign(graph=folder.name, way=way, seed=seed)


def report(runs: pd.DataFrame, output: Path) -> None:
    runs = runs.assign(error=100 * (runs.validated - runs.score), score=100 * runs.score)
    print(runs[runs.way == "flips"].groupby("graph").score.mean().round(1).to_markdown(), "\n")
    runs = runs[runs.way != "flips"].assign(pictured=runs.graph.isin(PICTURED))
    for values in ("score", "error"):  # The error is the cross-validated score less the true one.
        table = runs.pivot_table(values, ["pictured", "way"], "budget")
        print(f"{values}\n\n{table.to_markdown(floatfmt='.1f')}\n")
    print(runs.pivot_table("score", "graph", ["budget", "way"]).to_markdown(floatfmt=".1f"))
    figure, axes = new_figure(len(PICTURED), size=(2.6, 2.8))
    for axis, graph in zip(axes, PICTURED, strict=True):
        for way in ("suggested", "random"):
            scores = runs[(runs.graph == graph) & (runs.way == way)].groupby("budget").score
            axis.plot(scores.mean(), "o-", label=way)
            axis.fill_between(BUDGETS, scores.min(), scores.max(), alpha=0.15)
        axis.set(title=graph, xlabel="Labels ÷ classes", xticks=BUDGETS)
    axes[0].set_ylabel("Accuracy (%)")
    axes[0].legend(frameon=False, loc="lower right")
    write_atomically(output / "learning_curves.png", file_content(figure))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3, help="on the four pictured graphs")
    parser.add_argument("--other-seeds", type=int, default=1, help="on the others")
    parser.add_argument("--output", type=Path, default=Path("runs/labelling"))
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    jobs = [
        (options.output, path.parent, way, seed)
        for path in sorted(options.folder.glob("*/nodes.csv"))
        for seed in range(options.seeds if path.parent.name in PICTURED else options.other_seeds)
        for way in ["suggested", "random", *["flips"] * (path.parent.name in FLIPPED)]
    ]
    with get_context("spawn").Pool(options.workers) as pool:
        runs = pd.concat(pool.starmap(stored, jobs, chunksize=1), ignore_index=True)
    runs.round(4).to_csv(options.output / "runs.csv", index=False)
    report(runs, options.output)


if __name__ == "__main__":
    main()
