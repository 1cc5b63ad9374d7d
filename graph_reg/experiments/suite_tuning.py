"""The same search for each row of a suite, before its runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock

from graph_reg.core.errors import GraphRegError
from graph_reg.core.files import file_name
from graph_reg.core.settings import Settings, flatten
from graph_reg.experiments.parallel import run_jobs
from graph_reg.experiments.run import Run
from graph_reg.experiments.search_space import declared_space
from graph_reg.experiments.suite import Row, Suite, applies, check_applies
from graph_reg.experiments.tuning import OF_OPTIMIZER, Search, sqlite_url
from graph_reg.methods import NodeClassifier
from graph_reg.methods.training import SILENT

# Every method gets these ranges besides its own, so that no baseline loses for want of them.
SHARED_SPACE = {
    "model.dropout": {"low": 0.0, "high": 0.9, "step": 0.1},
    "model.weight_decay": {"low": 1e-4, "high": 2e-2, "log": True},
    "model.hidden_channels": [16, 32, 64],
    "model.lr": [0.005, 0.01, 0.05],
}


def tuned_rows(suite: Suite, rows: Sequence[Row], output: Path, workers: int) -> list[Row]:
    """The rows, each with the best settings that its search has found."""
    options = {"trials": 20, "seeds": 3, "metric": f"val_{suite.metric}", "space": None}
    if not isinstance(suite.tune, Mapping) or suite.tune.keys() - options.keys():
        raise GraphRegError(
            f"tune is {suite.tune!r}; give any of {', '.join(options)}, as in {{trials: 20}}."
        )
    arguments: dict[str, Any] = options | dict(suite.tune)
    given = arguments.pop("space")
    shared = SHARED_SPACE if given is None else flatten(given)
    if given is not None:
        check_applies(list(shared), [row.settings for row in rows])

    searches, hidden = {}, {f"trainer.{name}" for name in SILENT}
    for number, row in enumerate(rows):
        if space := _space_of(row, shared):
            settings = {key: value for key, value in row.settings.items() if key not in hidden}
            searches[number] = Search.of(settings, space, **arguments)
    jobs = [partial(_search, search, rows[n], output.absolute()) for n, search in searches.items()]
    best = dict(
        zip(searches, run_jobs(jobs, workers, f"{suite.name}, tuning", "search"), strict=True)
    )
    return [replace(row, settings=row.settings | best.get(n, {})) for n, row in enumerate(rows)]


def _space_of(row: Row, shared: Settings) -> Settings:
    """The class's ranges and the shared ones, less the settings that are stated or unused."""
    method = Run.from_settings(row.settings).new_method()
    fixed = set(row.stated) | (OF_OPTIMIZER if "optimizer" in row.settings else set())
    if isinstance(method, NodeClassifier):
        fixed |= {f"model.{name}" for name in method.unused_settings()}
    common = {key: values for key, values in shared.items() if applies(key, row.settings)}
    space = declared_space(type(method)) | common
    return {key: values for key, values in space.items() if key not in fixed}


def _search(search: Search, row: Row, output: Path, worker: int) -> Settings:
    """One worker takes all trials in turn, so the number of workers changes nothing."""
    study = output / "studies" / f"{search.identity}.db"
    search = replace(search, storage=sqlite_url(study))
    with FileLock(study.with_suffix(".lock")):
        for _ in range(search.claim(), search.trials):
            search.run_trial(worker)
        config = output / "tuned" / file_name(row.label) / f"{file_name(row.dataset)}.yaml"
        return search.outcome(config, search.trials).values
