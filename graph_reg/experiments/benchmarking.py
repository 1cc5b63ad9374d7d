"""Running a suite in parallel, with each result stored as soon as it exists."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from filelock import FileLock
from lightning.pytorch.loggers import TensorBoardLogger

from graph_reg.callbacks.folder import claim_new_folder
from graph_reg.core.errors import GraphRegError
from graph_reg.core.files import file_name, local_path, write_atomically
from graph_reg.experiments.parallel import on_one_kind, on_worker, run_jobs, worker_count
from graph_reg.experiments.report import Report, describe_safeguards
from graph_reg.experiments.run import Run
from graph_reg.experiments.suite import PlannedRun, Suite
from graph_reg.experiments.suite_tuning import tuned_rows
from graph_reg.metrics.scores import TITLES, title_of

DEFAULT_OUTPUT = "runs/benchmark"
_FACTS = ["best_epoch", "in_warmup", "epochs", "fit_seconds"]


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
    title_of(suite.metric or "acc")
    suite = suite.for_its_task()
    metric = str(suite.metric).replace("/", "_")
    rows = suite.rows()
    planned, baselines = suite.plan(rows), suite.baselines(rows)
    workers = worker_count(workers, [entry.run for entry in planned], joblib.cpu_count())
    if suite.tune is not None:
        planned = suite.plan(tuned_rows(suite, rows, output, workers))

    jobs = _jobs(planned, output.absolute(), metric)
    missing = [job for job in jobs.values() if not job.is_done()]
    errors = dict(run_jobs(missing, workers, suite.name, "run", done=len(jobs) - len(missing)))

    runs, gaps = [], []
    for entry in planned:
        row, result = entry.row, jobs[entry.key].stored()
        place = {"method": row.label, "dataset": row.dataset}
        repeat = {"split_seed": entry.split_seed, "seed": entry.run.seed}
        cell = {"family": row.method, **{key: str(value) for key, value in row.point.items()}}
        facts = _facts(entry.run, result, metric) | {"error": errors.get(entry.key)}
        runs.append(place | repeat | facts | cell | {"baseline": baselines[row.label]})
        gaps += [(*place.values(), epoch, gap) for epoch, gap in result.get("gap_by_epoch", ())]
    grid = tuple(dict.fromkeys(key for row in rows for key in row.point))
    curves = pd.DataFrame(gaps, columns=["method", "dataset", "epoch", "gap"])
    paired = [row for row in rows if row.label in baselines.values()]
    baseline = paired[0].label if len(set(baselines.values())) == 1 else paired[0].method
    report = Report(pd.DataFrame(runs), baseline, metric, grid, curves)
    report.save(output, suite.name)
    return report


def _facts(run: Run, result: dict[str, Any], metric: str) -> dict[str, Any]:
    """What the table of runs takes from a result. A run that failed has none."""
    names = [f"{stage}_{name}" for name in TITLES | {metric: ""} for stage in ("val", "test")]
    return {name: result.get(name, math.nan) for name in names + _FACTS} | {
        "gap": result.get("val_loss", math.nan) - result.get("train_loss", math.nan),
        "safeguards": describe_safeguards(run, result.get("model")),
    }


@dataclass(frozen=True)
class _Job:
    """A run, the file of its result, and its folder for TensorBoard if logging is on."""

    run: Run
    path: Path
    metric: str
    logs: Path | None

    def stored(self) -> dict[str, Any]:
        """The result, if it is whole and has the metric; otherwise nothing."""
        try:
            result = json.loads(self.path.read_bytes())
        except (FileNotFoundError, ValueError):
            return {}
        return result if f"test_{self.metric}" in result else {}

    def is_done(self) -> bool:
        result = self.stored()
        has_logs = "logs" in result and Path(result["logs"]).exists()
        return bool(result) and (has_logs or self.logs is None)

    def __call__(self, worker: int) -> tuple[str, str | None]:
        """The run's key, and its error if it failed. A failure is not stored, so it is retried."""
        # A killed benchmark's workers, or another benchmark, may be at this very run.
        with FileLock(self.path.parent / "locks" / self.path.stem):
            try:
                if not self.is_done():
                    write_atomically(self.path, json.dumps(self._result(worker)))
            except Exception as error:
                return self.path.stem, " ".join(f"{type(error).__name__}: {error}".split())
        return self.path.stem, None

    def _result(self, worker: int) -> dict[str, Any]:
        run, where = on_worker(self.run, worker), {}
        if self.logs is not None:
            folder = claim_new_folder(self.logs)
            logger = TensorBoardLogger(folder.parent, "", folder.name, default_hp_metric=False)
            run = replace(run, trainer=run.trainer | {"logger": logger})
            where["logs"] = str(folder)
        result = run.execute(test=True)
        if f"test_{self.metric}" not in result:
            raise GraphRegError(f"The test labels do not define {self.metric}; choose another.")
        return result | where


def _jobs(planned: Sequence[PlannedRun], output: Path, metric: str) -> dict[str, _Job]:
    """By key, so that a run that two rows share is done once."""
    with_splits = {entry.row.dataset for entry in planned if entry.split_seed}
    jobs = {}
    for entry in planned:
        logs = _log_folder(entry, output, entry.row.dataset in with_splits)
        path = output / "results" / f"{entry.key}.json"
        jobs[entry.key] = _Job(on_one_kind(entry.run), path, metric, logs)
    return jobs


def _log_folder(entry: PlannedRun, output: Path, names_split: bool) -> Path | None:
    """method/dataset/seed, if logging is on and the user has given no logger of their own."""
    trainer, row = entry.run.trainer, entry.row
    if trainer.get("logger") is not True:
        return None
    root = local_path(trainer.get("default_root_dir") or output / "logs", "default_root_dir")
    seed = f"seed_{entry.run.seed}" + (f"-split_{entry.split_seed}" if names_split else "")
    return root.absolute() / file_name(row.label) / file_name(row.dataset) / seed
