"""How long people wait: for every command, for every Python call, and for the heaviest work.

    python benchmarks/timings.py FOLDER [CHECKOUT ...]

FOLDER is as for general.py. The checkouts take turns, each in processes of its own, and the last
column divides the first one's time by the last one's. A stopped run goes on where it was.
"""

import argparse
import json
import multiprocessing
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from generated import generated_tables, kept_labels

# Each function below imports graph_reg itself, once its process knows from which checkout.
Times = Iterator[tuple[str, float]]

SIZES = {"small": (1_000, 100), "large": (200_000, 300)}
GRAPHS = ["Cora", "CiteSeer", "PubMed", "Photo", "Computers", "CS", "Physics"]
TABLES = "--data.nodes nodes.csv --data.edges edges.csv --data.label label"
BRIEFLY = f"{TABLES} --trainer.max_epochs 10"
AUTO, NASA = (
    f"--ckpt_path runs/{name}-nodes/version_0/checkpoints/best.ckpt" for name in ("Auto", "NASA")
)
COMMANDS = {
    "inspect": f"inspect {TABLES}",
    "suggest, without a model": f"suggest {TABLES} --output first.csv",
    "fit, Auto": f"fit {TABLES}",
    "predict, Auto": f"predict {AUTO}",
    "suggest, Auto": f"suggest {AUTO}",
    "explain, Auto": f"explain {AUTO} --node 500",
    "fit, NASA": f"fit --model NASA {BRIEFLY}",
    "validate, NASA": f"validate {NASA}",
    "test, NASA": f"test {NASA}",
    "predict, NASA": f"predict {NASA}",
    "explain, NASA": f"explain {NASA} --node 500",
    "benchmark, 2 runs": f"benchmark --methods NASA SMixup --runs 1 {BRIEFLY}",
    "tune, 2 runs": f"tune --model NASA --trials 2 --seeds 1 {BRIEFLY}",
    "probe, 6 runs": f"probe --augmentations drop_edge --rates 0.5 --seeds 1 {BRIEFLY}",
}


def seconds(call: Callable[[], Any], clock: Callable[[], float] = time.perf_counter) -> float:
    started = clock()
    call()
    return clock() - started


def program(line: str) -> list[str]:
    """A script imports the package that lies beside it, whichever is installed."""
    return [sys.executable, str(Path(sys.path[0], "train.py")), *line.split()]


def write_tables(size: int, labels: int) -> None:
    nodes, edges = generated_tables(size, labels, seed=1)
    nodes.to_csv("nodes.csv", index=False)
    edges.to_csv("edges.csv", index=False)


def commands(size: int, labels: int) -> Times:
    write_tables(size, labels)
    run = partial(subprocess.run, check=True, capture_output=True)
    for name, line in COMMANDS.items():
        yield name, seconds(partial(run, program(line)))


def calls(size: int, labels: int) -> Times:
    from graph_reg import NASA, GraphClassifier, TableDataModule, train

    nodes, edges = generated_tables(size, labels, seed=1)
    model = GraphClassifier(verbose=False)
    yield "fit", seconds(lambda: model.fit(nodes, edges, "label"))
    yield "predict, on new tables", seconds(lambda: model.predict(nodes, edges))
    (data := TableDataModule(nodes, edges, "label")).setup()
    if hasattr(model, "predict_new"):  # Earlier releases lack these two.
        whole = data.evaluation_batch()
        yield "one prediction, without reading", seconds(lambda: model.method_.evaluate(whole))
        row, links = nodes.tail(1).assign(id=size), edges.head(5).assign(source=size)
        yield "predict_new", seconds(lambda: model.predict_new(row, links))
    yield "suggest", seconds(model.suggest)
    yield "explain", seconds(lambda: model.explain(500))
    yield "suspect_labels", seconds(model.suspect_labels)
    yield "report", seconds(lambda: model.report("report.html"))
    yield "save", seconds(lambda: model.save("model.ckpt"))
    yield "load", seconds(lambda: GraphClassifier.load("model.ckpt"))
    yield "train, NASA", seconds(lambda: train(NASA(), data, max_epochs=10))


def auto_on_graphs(folder: Path, budget: str) -> Times:
    total = 0.0
    for file in sorted(folder.glob("*/nodes.csv")):
        nodes = pd.read_csv(file, dtype={"label": str})
        is_kept = nodes.index.isin(kept_labels(nodes.label, budget, seed=0))
        nodes["label"] = nodes.label.where(is_kept)
        features = next(file.parent.glob("features.npz"), None)
        total += cpu_seconds_of_auto(nodes, file.with_name("edges.csv"), features)
    yield f"Auto on all graphs, labels: {budget}", total


def auto_on_tables(size: int, labels: int, classes: int) -> Times:
    name = f"Auto on {size:,} nodes, {labels:,} labels, {classes:,} classes"
    yield name, cpu_seconds_of_auto(*generated_tables(size, labels, classes, seed=1))


def cpu_seconds_of_auto(nodes: pd.DataFrame, edges: Any, features: Path | None = None) -> float:
    from graph_reg import Auto, TableDataModule, train
    from graph_reg.experiments.run import isolated

    with isolated():
        data = TableDataModule(nodes, edges, "label", features, val_fraction=0, test_fraction=0)
        data.setup()
        return seconds(lambda: train(Auto(), data), time.process_time)


def without_edges(size: int) -> Times:
    from graph_reg import TableDataModule

    data = TableDataModule(generated_tables(size, 300, seed=1)[0], None, "label")
    yield f"Reading {size:,} rows without an edge list", seconds(data.setup)


def sigterm() -> Times:
    write_tables(100_000, 3000)
    with subprocess.Popen(
        program(f"fit {TABLES} --model.members [gcn]"),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ) as fit:
        assert fit.stderr is not None
        shown = b""
        while b"member" not in shown and fit.poll() is None:  # Its progress bar.
            shown += fit.stderr.read(1)
        time.sleep(3)
        fit.send_signal(signal.SIGTERM)
        yield "From SIGTERM to Auto's exit", seconds(fit.communicate)


def epochs() -> Times:
    from speed import epoch_seconds, loaded

    for graph in GRAPHS:
        data = loaded(graph)
        for method in "NASA", "SMixup":
            yield f"1,000 epochs of {method}, {graph}", 1000 * epoch_seconds(method, data, 2, "cpu")


def planned(folder: Path) -> dict[str, tuple[Callable[[], Times], int]]:
    """Each job, and its number of rounds. Long ones vary little, and get one."""
    jobs: dict[str, tuple[Callable[[], Times], int]] = {}
    for name, size in SIZES.items():
        for kind in commands, calls:
            jobs[f"{kind.__name__}, {name}"] = partial(kind, *size), 3 if name == "small" else 1
    for budget in "half", "5 a class":
        jobs[f"work, graphs, {budget}"] = partial(auto_on_graphs, folder, budget), 1
    for sizes in (20_000, 300, 10), (10_000, 3000, 100), (10_000, 3000, 1000):
        jobs[f"work, {sizes[2]} classes"] = partial(auto_on_tables, *sizes), 1
    for rows in 20_000, 200_000:
        jobs[f"work, {rows} rows"] = partial(without_edges, rows), 1
    return jobs | {"work, sigterm": (sigterm, 1), "epochs": (epochs, 5)}


def in_checkout(checkout: Path, job: Callable[[], Times]) -> dict[str, float]:
    sys.path.insert(0, str(checkout))
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        return dict(job())


def measured(checkout: Path, job: Callable[[], Times], file: Path, limit: float) -> pd.Series:
    """Empty if the job takes longer than the `limit`."""
    if not file.exists():
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            result = pool.apply_async(in_checkout, (checkout, job))
            result.wait(limit)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(result.get() if result.ready() else {}))
    return pd.Series(json.loads(file.read_text()), dtype=float)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("checkouts", nargs="*", type=Path, default=[Path(__file__).parents[1]])
    parser.add_argument("--output", type=Path, default=Path("runs/timings"))
    parser.add_argument("--only", default="", help="the jobs whose names begin so, such as calls")
    parser.add_argument("--limit", type=float, default=600, help="seconds for a job")
    options = parser.parse_args()
    checkouts = [each.resolve() for each in options.checkouts]
    for name, (job, rounds) in planned(options.folder.resolve()).items():
        if not name.startswith(options.only):
            continue
        turns = [(number, each) for number in range(rounds) for each in checkouts]
        runs = [
            measured(each, job, options.output / each.name / f"{name}, {n}.json", options.limit)
            for n, each in turns
        ]
        by_checkout = pd.DataFrame(runs, [each.name for _, each in turns])
        table = by_checkout.groupby(level=0, sort=False).median().T
        table["speed-up"] = table.iloc[:, 0] / table.iloc[:, -1]
        print(f"{name}\n\n{table.to_markdown(floatfmt='.2f')}\n", flush=True)


if __name__ == "__main__":
    main()
