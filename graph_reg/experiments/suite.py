"""What a benchmark compares, and the runs that follow from it."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from graph_reg.core.arguments import accepted_settings
from graph_reg.core.errors import GraphRegError, check_count
from graph_reg.core.settings import Settings, flatten, read_mapping
from graph_reg.data import NodeDataModule
from graph_reg.data.sources import canonical_name
from graph_reg.experiments.run import Run, model_class
from graph_reg.targets import usual_score

RANDOM_SPLITS = 5


def is_of_data(key: str) -> bool:
    return key.startswith("data.")


def label_of(name: str, point: Mapping[str, Any]) -> str:
    """A name with values of a grid, such as `NASA alpha=0.5`."""
    return " ".join([name, *(f"{key.partition('.')[2]}={value}" for key, value in point.items())])


@dataclass(frozen=True)
class Row:
    """A method on a data set, at one point of the grid.

    Args:
        stated: The settings that the suite gives itself, and not through a config.
    """

    method: str
    dataset: str
    point: Settings
    settings: Settings
    stated: frozenset[str]

    @property
    def label(self) -> str:
        return label_of(self.method, self.point)


@dataclass(frozen=True)
class PlannedRun:
    """A run, its place in the table, and the key under which its result is stored."""

    row: Row
    split_seed: int
    run: Run
    key: str


@dataclass
class Suite:
    """Methods × data sets × splits × seeds.

    Args:
        methods: A list of classes, class names and configs, or a mapping from row labels to those
            or to settings. `{dataset}` in a config's name stands for the data set's label.
        datasets: A list of graph names and configs, or a mapping from column labels to those or to
            the data module's settings.
        splits: How many values of `split_seed`. By default 5 if splits are random, else all that
            the graph has.
        seeds: How many seeds on each split. By default as many as make up `runs`.
        runs: How many runs each method gets on each data set, unless `seeds` says otherwise.
        grid: Lists of values by setting. Each combination becomes a row of each method that has
            those settings.
        settings: Settings for every run, over those of the methods' configs.
        baseline: The label of the method, or of the row, that the others are compared with. By
            default the first method.
        name: The name of the report's files.
        metric: The score that the report shows: acc, balanced_acc, macro_f1, roc_auc,
            average_precision, micro_f1, r2, precision/<class> or recall/<class>. By default acc,
            or average_precision for tags, or r2 for a number.
        tune: Gives each row the same search on validation before its runs, as in `{trials: 20}`. It
            may also have the `seeds`, the `metric` and the `space` of `tune`.

    Example:
        >>> suite = Suite(["Supervised", "NASA"], ["digits"], grid={"model.alpha": [0.5, 1]})
    """

    methods: Sequence[Any] | Mapping[str, Any] = ("Supervised", "SelfTraining", "NASA", "SMixup")
    datasets: Sequence[Any] | Mapping[str, Any] = ()
    splits: int | None = None
    seeds: int | None = None
    runs: int = 10
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    baseline: str | None = None
    name: str = "benchmark"
    metric: str | None = None
    tune: Mapping[str, Any] | None = None

    @classmethod
    def from_file(cls, name: str | Path) -> "Suite":
        """Read a YAML file of the arguments above, or a shipped suite such as `suites/papers`."""
        content = read_mapping(name)
        known = [argument.name for argument in fields(cls)]
        if unknown := [key for key in content if key not in known]:
            choices = ", ".join(known)
            raise GraphRegError(f"{name} has the unknown key {unknown[0]!r}; use {choices}.")
        given = {key: value for key, value in content.items() if value is not None}
        return cls(**{"name": Path(name).stem, **given})

    def rows(self) -> list[Row]:
        """Every row of the table, data set by data set."""
        rows = []
        for dataset, data_settings in self._datasets().items():
            for row in self._rows(dataset, data_settings):
                rows.append(replace(row, dataset=dataset or _title(row.settings)))
        return rows

    def for_its_task(self) -> "Suite":
        """With the metric, and without those of the default methods, that its labels call for."""
        firsts = {row.dataset: row for row in self.rows()}.values()
        tasks = {Run.from_settings(row.settings).load_data().task for row in firsts}
        if self.metric is None and len(tasks) > 1:
            raise GraphRegError(
                f"The data sets have the tasks {' and '.join(sorted(tasks))}; set metric."
            )
        suite = replace(self, metric=self.metric or usual_score(min(tasks)))
        if self.methods is not Suite.methods:
            return suite
        able = [
            name
            for name in self.methods
            if tasks <= set(model_class({"model": name}).supported_tasks)
        ]
        return replace(suite, methods=able + ["Auto"] * (len(able) < 2))

    def plan(self, rows: Sequence[Row] | None = None) -> list[PlannedRun]:
        """Every run of these rows, or of all. Bad settings are refused before any training."""
        for name, count in ("splits", self.splits), ("seeds", self.seeds), ("runs", self.runs):
            if count is not None:
                check_count(name, count)
        planned, repeats = [], {}
        for row in self.rows() if rows is None else rows:
            run = Run.from_settings(row.settings)
            data_key = row.dataset, repr(run.data)
            if data_key not in repeats:
                repeats[data_key] = self._repeats(run.load_data(), run.data["split_seed"])
            for split_seed, seed, digest in repeats[data_key]:
                repeat = run.repeat(split_seed, seed)
                planned.append(PlannedRun(row, split_seed, repeat, repeat.key(digest)))
        return planned

    def _repeats(self, data: NodeDataModule, first: int) -> list[tuple[int, int, str]]:
        """Each run's split seed, seed and data digest. Of identical splits, one is used."""
        splits = self.splits or min(self.runs, data.num_splits or RANDOM_SPLITS)
        available = max(1, data.num_splits - first) if data.num_splits else splits
        splits = self.splits or min(splits, available)
        count = splits * self.seeds if self.seeds else max(splits, self.runs)
        distinct: dict[str, int] = {}
        for split_seed in range(first, first + min(splits, available)):
            distinct.setdefault(data.with_split_seed(split_seed).digest(), split_seed)
        pairs = itertools.islice(itertools.product(range(count), distinct), count)
        return sorted((distinct[digest], seed, digest) for seed, digest in pairs)

    def baselines(self, rows: Sequence[Row]) -> dict[str, str]:
        """For each row's label, that of the row that it is paired with. Their data is the same."""
        labelled = {row.label: row for row in rows}
        name = self.baseline or rows[0].method
        named = labelled.get(name)
        method = name if named is None else named.method
        candidates = [row for row in labelled.values() if row.method == method]
        if not candidates:
            raise GraphRegError(f"baseline is {name!r}; choose one of {', '.join(labelled)}.")
        if named is None and len(candidates) == len(labelled):
            named = candidates[0]  # A method on its own is compared with its first values.
        baselines = {}
        for label, row in labelled.items():
            of_data = {key: value for key, value in row.point.items() if is_of_data(key)}
            cell = row.point | (named.point if named else {}) | of_data
            in_cell = (
                c for c in candidates if all(cell.get(k, v) == v for k, v in c.point.items())
            )
            baselines[label] = next(in_cell).label
        return baselines

    def _datasets(self) -> dict[str, Settings]:
        """Without data sets, the one that the other settings describe, as yet without a label."""
        datasets = {}
        for label, entry in _labelled(self.datasets, "datasets").items():
            if isinstance(entry, Mapping):
                datasets[label] = flatten({"data": entry})
            elif not isinstance(entry, str):
                datasets[label] = {"data.name": None, "data.dataset": entry}
            elif _is_config(entry):
                config = flatten({"config": entry})
                datasets[label] = {k: v for k, v in config.items() if k.startswith("data")}
            else:
                name = canonical_name(entry)
                datasets[name if label == entry else label] = {"data.name": name}
        return datasets or {"": {}}

    def _rows(self, dataset: str, data_settings: Settings) -> Iterator[Row]:
        entries = {
            label: _method_entry(entry, dataset)
            for label, entry in _labelled(self.methods, "methods").items()
        }
        methods = {label: flatten(entry) for label, entry in entries.items()}
        if not methods:
            raise GraphRegError("There are no methods; name some, such as Supervised and NASA.")
        shared, grid = flatten(self.settings), flatten(self.grid)
        for key, values in grid.items():
            if isinstance(values, str) or not isinstance(values, Sequence) or not values:
                raise GraphRegError(f"The grid of {key} is {values!r}; give a list of values.")
        check_applies([*shared, *grid], list(methods.values()))
        for label, own in methods.items():
            common = {key: value for key, value in shared.items() if applies(key, own)}
            axes = {key: values for key, values in grid.items() if applies(key, own)}
            stated = frozenset(
                [*flatten(entries[label] | {"config": None}), *common, *axes, *data_settings]
            )
            for values in itertools.product(*axes.values()):
                point = dict(zip(axes, values, strict=True))
                yield Row(label, dataset, point, own | common | data_settings | point, stated)


def _title(settings: Settings) -> str:
    run = Run.from_settings(settings)
    return run.data_class(**run.data).title


def _labelled(entries: Any, what: str) -> dict[str, Any]:
    if isinstance(entries, Mapping):
        return {str(label): entry for label, entry in entries.items()}
    entries = entries if isinstance(entries, list | tuple) else [entries]
    if not all(isinstance(entry, str | type) for entry in entries):
        raise GraphRegError(f"Settings and objects need labels; give {what} as a mapping.")
    return {entry if isinstance(entry, str) else entry.__name__: entry for entry in entries}


def _is_config(name: str) -> bool:
    return "/" in name or name.lower().endswith((".yaml", ".yml"))


def _method_entry(entry: Any, dataset: str) -> dict[str, Any]:
    if not isinstance(entry, Mapping):
        entry = {"config" if isinstance(entry, str) and _is_config(entry) else "model": entry}
    if "config" in entry:
        entry = {**entry, "config": str(entry["config"]).replace("{dataset}", dataset.lower())}
    return dict(entry)


def check_applies(keys: Sequence[str], methods: Sequence[Settings]) -> None:
    for key in keys:
        if not any(applies(key, own) for own in methods):
            raise GraphRegError(f"None of the methods has the setting {key}; check its name.")


def applies(key: str, method: Settings) -> bool:
    section, _, name = key.partition(".")
    return section != "model" or name.partition(".")[0] in accepted_settings(model_class(method))
