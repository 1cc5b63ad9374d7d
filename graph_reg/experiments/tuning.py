"""Searching for settings with Optuna. No test label is read."""

import statistics
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import optuna
import yaml
from optuna.distributions import BaseDistribution, distribution_to_json
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy import URL
from sqlalchemy.exc import SQLAlchemyError

from graph_reg.core.errors import GraphRegError, NonFiniteLoss, check_count
from graph_reg.core.files import local_path, write_atomically
from graph_reg.core.seeding import derive_seed
from graph_reg.core.settings import SearchSpace, Settings, flatten, nest
from graph_reg.data import NodeDataModule
from graph_reg.experiments import search_space
from graph_reg.experiments.parallel import on_worker, run_jobs, worker_count
from graph_reg.experiments.run import Run
from graph_reg.metrics.safeguards import default_weight_decay
from graph_reg.metrics.scores import check_monitor_name
from graph_reg.targets import usual_score

DEFAULT_FOLDER = Path("runs/tune")
FORMAT_VERSION = 1
OF_OPTIMIZER = {"model.lr", "model.weight_decay"}
"""The settings that a named optimizer replaces."""
_FINISHED = (TrialState.COMPLETE, TrialState.PRUNED)
_HEARTBEAT_SECONDS = 10
_DRIVERS = {"psycopg2": "psycopg2-binary", "psycopg": '"psycopg[binary]"', "MySQLdb": "mysqlclient"}


@dataclass(frozen=True)
class Tuned:
    """The outcome of a search: the best trial's values, its score, and the config that has them."""

    values: Settings
    score: float
    config: Path
    study: optuna.Study
    metric: str


@dataclass(frozen=True)
class Search:
    """All that a worker needs. `identity` is a hash of all that decides a trial's score."""

    settings: Settings
    space: dict[str, BaseDistribution]
    start: Settings
    repeats: list[tuple[int, int]]
    metric: str
    trials: int
    identity: str
    name: str
    storage: str = ""

    @classmethod
    def of(
        cls,
        settings: Settings,
        space: SearchSpace | None,
        trials: int,
        seeds: int,
        metric: str | None,
    ) -> "Search":
        """Check the arguments of `tune`, and refuse bad ones before anything trains."""
        check_count("trials", trials)
        check_count("seeds", seeds)
        if metric is not None:
            metric = check_monitor_name(metric.replace("val_", "val/", 1), "metric").replace(
                "/", "_"
            )
        run = Run.from_settings(settings)
        method = run.model_class.__name__
        if space is None and not (space := search_space.declared_space(run.model_class)):
            raise GraphRegError(f"{method} has no settings to search; tune a method such as NASA.")
        choices = search_space.distributions(space)
        replaced = " and ".join(sorted(choices.keys() & OF_OPTIMIZER))
        if replaced and "optimizer" in settings:
            raise GraphRegError(
                f"The optimizer replaces {replaced}; search its own settings with --space."
            )
        for key, distribution in choices.items():
            for value in search_space.ends(distribution):
                Run.from_settings(settings | {key: value})
        data = run.load_data()
        metric = metric or f"val_{usual_score(data.task)}"
        first, available = run.data["split_seed"], data.num_splits
        repeats = [
            ((first + seed) % available if available else first + seed, seed)
            for seed in range(seeds)
        ]
        described = {key: distribution_to_json(value) for key, value in choices.items()}
        identity = joblib.hash([run.key(data.digest()), sorted(described.items()), repeats, metric])
        start, name = _starting_values(run, choices, data), f"{method}-{data.title}-{identity[:8]}"
        return cls(settings, choices, start, repeats, metric, trials, identity, name)

    def open(self) -> optuna.Study:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        with warnings.catch_warnings(action="ignore"):  # Optuna calls heartbeats experimental.
            try:
                # The heartbeat lets a later worker mark the trial of a killed one as failed.
                storage = optuna.storages.RDBStorage(
                    self.storage, heartbeat_interval=_HEARTBEAT_SECONDS
                )
            except (SQLAlchemyError, ImportError) as error:
                raise GraphRegError(_storage_problem(error)) from error
        return optuna.create_study(
            storage=storage,
            study_name=self.name,
            direction="minimize" if self.metric == "val_loss" else "maximize",
            pruner=optuna.pruners.MedianPruner(n_startup_trials=3),
            load_if_exists=True,
        )

    def claim(self) -> int:
        """How many trials the study has finished. Those of other settings must not compete."""
        study = self.open()
        if study.user_attrs.get("identity", self.identity) != self.identity:
            raise GraphRegError(
                f"The study {study.study_name} was run with other settings, data or code; "
                "give another name."
            )
        study.set_user_attr("identity", self.identity)
        study.set_user_attr("format_version", FORMAT_VERSION)
        return len(_finished(study))

    def outcome(self, path: Path, limit: int | None = None) -> Tuned:
        """Write the config of the best trial, or of the best among the first `limit`."""
        study, base = self.open(), self.settings
        trials = _finished(study)[:limit]
        scored: list[Any] = [trial for trial in trials if trial.state is TrialState.COMPLETE]
        if not scored:
            raise GraphRegError(
                f"Every trial diverged in {self.name}; search lower values of model.lr."
            )
        best = (min if self.metric == "val_loss" else max)(scored, key=lambda trial: trial.value)
        values = _rounded(best.params)
        score = f"{self.metric} {best.value:.4f} over {len(self.repeats)} runs"
        chosen = Run.from_settings(base | values).settings
        config = nest(
            {key: chosen.get(key, base.get(key)) for key in ("model", "data", *base, *values)}
        )
        text = yaml.safe_dump(config, sort_keys=False)
        write_atomically(path, f"# Best of {len(trials)} trials: {score}.\n{text}")
        return Tuned(values, best.value, path, study, self.metric)

    def run_trial(self, worker: int) -> None:
        study = self.open()
        if len(_finished(study)) < self.trials:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", optuna.exceptions.ExperimentalWarning)
                study.optimize(partial(self._score, worker), n_trials=1)

    def _score(self, worker: int, trial: optuna.Trial) -> float:
        # Seeded by the trial, so a search repeats, and workers or restarts draw different points.
        sampler = optuna.samplers.TPESampler(n_startup_trials=5, seed=derive_seed(trial.number))
        # Not by Optuna's queue, from which two workers on SQLite can take the same trial.
        fixed = self.start if trial.number == 0 else {}
        trial.study.sampler = optuna.samplers.PartialFixedSampler(fixed, sampler)
        values = {key: search_space.suggest(trial, key, each) for key, each in self.space.items()}
        run = on_worker(Run.from_settings(self.settings | _rounded(values)), worker)
        scores = []
        for step, repeat in enumerate(self.repeats):
            try:
                result = run.repeat(*repeat).execute(test=False)
            except NonFiniteLoss as error:
                raise optuna.TrialPruned from error
            if self.metric not in result:
                raise GraphRegError(f"No validation label defines {self.metric}; give it some.")
            scores.append(result[self.metric])
            trial.report(statistics.fmean(scores), step)
            if len(scores) < len(self.repeats) and trial.should_prune():
                raise optuna.TrialPruned
        return statistics.fmean(scores)


def tune(
    settings: Mapping[str, Any],
    space: SearchSpace | None = None,
    *,
    trials: int = 30,
    seeds: int = 3,
    metric: str | None = None,
    output: str | Path | None = None,
    storage: str | None = None,
    study: str | None = None,
    workers: int | None = None,
) -> Tuned:
    """Search until the study holds `trials` trials, and write the best one's config.

    Args:
        settings: The method, the data and whatever is not searched, such as
            `{"model": "NASA", "data.name": "Cora"}`. The first trial tries these as they are.
        space: A list of choices or a range for each setting. By default the class's own.
        trials: The study's total, earlier calls and other workers included.
        seeds: Runs that a trial averages, each on another split if the graph has several. A trial
            that trails the median after a run is pruned.
        metric: The validation score to optimise. By default as for `Suite`, such as val_acc.
        output: The config to write. By default in runs/tune, named after the study.
        storage: Optuna's database URL. By default a SQLite file in runs/tune.
        study: The study's name. By default derived from the settings, so the same call resumes.
        workers: The number of processes, of one thread each. By default one for each GPU, or 1.

    Example:
        >>> settings = {"model": "NASA", "trainer.max_epochs": 30}
        >>> list(tune(settings, {"model.alpha": [0.5, 1.0]}, trials=2, seeds=1).values)
        ['model.alpha']
    """
    search = Search.of(flatten(settings), space, trials, seeds, metric)
    workers = worker_count(workers, [Run.from_settings(search.settings)], 1)
    output = output and local_path(output, "output")
    storage = storage or sqlite_url(DEFAULT_FOLDER / "studies.db")
    search = replace(search, storage=storage, name=study or search.name)
    done = min(trials, search.claim())
    run_jobs([search.run_trial] * (trials - done), workers, search.name, "trial", done)
    return search.outcome(Path(output or DEFAULT_FOLDER / f"{search.name}.yaml"))


def sqlite_url(file: Path) -> str:
    file.parent.mkdir(parents=True, exist_ok=True)
    return URL.create("sqlite", database=str(file.resolve())).render_as_string()


def _storage_problem(error: Exception) -> str:
    """The message for a storage that does not open. Its URL may hold a password."""
    missing = getattr(error.__cause__ or error, "name", None)
    if isinstance(error, ImportError) and missing:
        return (
            f"The storage needs a database driver; run pip install {_DRIVERS.get(missing, missing)}"
        )
    return (
        f"Cannot open the storage ({type(error).__name__}); give a database URL such as "
        "sqlite:///studies.db, and check that its server is reachable."
    )


def _finished(study: optuna.Study) -> list[FrozenTrial]:
    return study.get_trials(deepcopy=False, states=_FINISHED)


def _starting_values(
    run: Run, space: dict[str, BaseDistribution], data: NodeDataModule
) -> Settings:
    current = run.settings
    if current.get("model.weight_decay", 0) is None:
        labels_per_class = len(data.train_labels) / data.num_classes
        current["model.weight_decay"] = default_weight_decay(labels_per_class)
    return {
        key: current[key]
        for key, distribution in space.items()
        if key in current and search_space.contains(distribution, current[key])
    }


def _rounded(values: Settings) -> Settings:
    """A config should read 0.3, not 0.30000000000000004."""
    return {k: float(f"{v:.6g}") if isinstance(v, float) else v for k, v in values.items()}
