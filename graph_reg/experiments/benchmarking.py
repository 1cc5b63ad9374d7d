"""Running a suite in parallel, with each result stored as soon as it exists."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from filelock import FileLock

from graph_reg.core.errors import GraphRegError
from graph_reg.core.files import local_path, write_atomically
from graph_reg.experiments.parallel import on_worker, run_jobs, worker_count
from graph_reg.experiments.report import Report
from graph_reg.experiments.run import Run
from graph_reg.experiments.suite import Suite
from graph_reg.metrics.scores import TITLES, title_of

DEFAULT_OUTPUT = "runs/benchmark"
_FACTS = ["best_epoch", "epochs", "fit_seconds"]


def benchmark(
    suite: Suite, output: str | Path = DEFAULT_OUTPUT, workers: int | None = None
) -> Report:
    """Run what `output` does not hold yet, and write the suite's report there.

    Args:
        suite: What to compare.
        output: The folder of results and reports, which suites may share.
        workers: The number of processes, of one thread each. By default one for each GPU or,
            without any, for each core.

    Example:
        >>> suite = Suite(["NASA"], ["digits"], runs=2, settings={"trainer.max_epochs": 30})
        >>> len(benchmark(suite, workers=1).runs)
        2
    """
    output = local_path(output, "output")
    title_of(suite.metric)
    metric = suite.metric.replace("/", "_")
    planned = suite.plan()
    workers = worker_count(workers, [entry.run for entry in planned], joblib.cpu_count())
    labels = list(dict.fromkeys(entry.method for entry in planned))
    baseline = suite.baseline or labels[0]
    if baseline not in labels:
        raise GraphRegError(f"baseline is {baseline!r}; choose one of {', '.join(labels)}.")

    store = output.absolute() / "results"
    store.mkdir(parents=True, exist_ok=True)
    runs = {store / f"{entry.key}.json": entry.run for entry in planned}
    missing = {path: run for path, run in runs.items() if not _stored(path, metric)}
    jobs = [partial(_run_once, run, path, metric) for path, run in missing.items()]
    errors = dict(run_jobs(jobs, workers, suite.name, "run", done=len(runs) - len(missing)))

    names = [f"{stage}_{name}" for name in TITLES | {metric: ""} for stage in ("val", "test")]
    rows = []
    for entry in planned:
        result = _stored(store / f"{entry.key}.json", metric)
        place = {"method": entry.method, "dataset": entry.dataset, "split_seed": entry.split_seed}
        scores = {name: result.get(name, float("nan")) for name in names + _FACTS}
        rows.append({**place, "seed": entry.run.seed, **scores, "error": errors.get(entry.key)})
    report = Report(pd.DataFrame(rows), baseline, metric)
    report.save(output, suite.name)
    return report


def _stored(path: Path, metric: str) -> dict[str, Any]:
    """The result in that file, if it is whole and has the metric; otherwise nothing."""
    try:
        result = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return result if f"test_{metric}" in result else {}


def _run_once(run: Run, path: Path, metric: str, worker: int) -> tuple[str, str | None]:
    """The run's key, and its error if it failed. A failure is not stored, so it is tried again."""
    # A killed benchmark's workers, or another benchmark, may be at this very run.
    with FileLock(path.parent / "locks" / path.stem):
        try:
            if not _stored(path, metric):
                result = on_worker(run, worker).execute(test=True)
                if f"test_{metric}" not in result:
                    raise GraphRegError(f"The test labels do not define {metric}; choose another.")
                write_atomically(path, json.dumps(result | {"seed": run.seed}))
        except Exception as error:
            return path.stem, " ".join(f"{type(error).__name__}: {error}".split())
    return path.stem, None
