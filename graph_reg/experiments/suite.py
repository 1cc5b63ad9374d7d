"""What a benchmark compares, and the runs that follow from it."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from graph_reg.core.arguments import accepted_settings
from graph_reg.core.errors import GraphRegError, check_range
from graph_reg.core.settings import Settings, flatten, read_mapping
from graph_reg.data.sources import canonical_name
from graph_reg.experiments.run import Run, model_class

RANDOM_SPLITS = 5


@dataclass(frozen=True)
class PlannedRun:
    """A run, its place in the table, and the key under which its result is stored."""

    method: str
    dataset: str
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
        baseline: The label of the row that the others are compared with. By default the first.
        name: The name of the report's files.
        metric: The score that the report shows: acc, balanced_acc, macro_f1, roc_auc,
            average_precision, precision/<class> or recall/<class>.

    Example:
        >>> suite = Suite(["Supervised", "NASA"], ["digits"], grid={"model.alpha": [0.5, 1]})
    """

    methods: Sequence[Any] | Mapping[str, Any] = ("Supervised", "NASA", "SMixup")
    datasets: Sequence[Any] | Mapping[str, Any] = ()
    splits: int | None = None
    seeds: int | None = None
    runs: int = 10
    grid: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    baseline: str | None = None
    name: str = "benchmark"
    metric: str = "acc"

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

    def plan(self) -> list[PlannedRun]:
        """Every run, data set by data set. Bad settings are refused here, before any training."""
        for name, count in ("splits", self.splits), ("seeds", self.seeds), ("runs", self.runs):
            if not isinstance(count, int | None):
                raise GraphRegError(f"{name} is {count!r}; give a count, such as 5.")
            check_range(name, 1 if count is None else count, 1)
        planned = []
        for dataset, data_settings in self._datasets().items():
            digests: dict[str, str] = {}
            for method, settings in self._rows(dataset, data_settings):
                run = Run.from_settings(settings)
                data = run.load_data()
                label = dataset or data.title
                for split_seed, seed in self._repeats(run.data["split_seed"], data.num_splits):
                    repeat = run.repeat(split_seed, seed)
                    data_key = repr(repeat.data)
                    if data_key not in digests:
                        digests[data_key] = data.with_split(data.draw_split(split_seed)).digest()
                    key = repeat.key(digests[data_key])
                    planned.append(PlannedRun(method, label, split_seed, repeat, key))
        return planned

    def _repeats(self, first: int, available: int | None) -> list[tuple[int, int]]:
        """Pairs of split seed and seed. A fixed split is never counted as several."""
        splits = self.splits or min(self.runs, available or RANDOM_SPLITS)
        if available is not None:
            splits = max(1, min(splits, available - first))
        pairs = itertools.product(range(self.seeds or self.runs), range(first, first + splits))
        count = splits * self.seeds if self.seeds else max(splits, self.runs)
        return sorted((split, seed) for seed, split in itertools.islice(pairs, count))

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

    def _rows(self, dataset: str, data_settings: Settings) -> Iterator[tuple[str, Settings]]:
        methods = {
            label: _method_settings(entry, dataset)
            for label, entry in _labelled(self.methods, "methods").items()
        }
        if not methods:
            raise GraphRegError("There are no methods; name some, such as Supervised and NASA.")
        shared, grid = flatten(self.settings), flatten(self.grid)
        for key, values in grid.items():
            if isinstance(values, str) or not isinstance(values, Sequence) or not values:
                raise GraphRegError(f"The grid of {key} is {values!r}; give a list of values.")
        for key in [*shared, *grid]:
            if not any(_applies(key, own) for own in methods.values()):
                raise GraphRegError(f"None of the methods has the setting {key}; check its name.")
        for label, own in methods.items():
            common = {key: value for key, value in shared.items() if _applies(key, own)}
            axes = {key: values for key, values in grid.items() if _applies(key, own)}
            for values in itertools.product(*axes.values()):
                point = dict(zip(axes, values, strict=True))
                notes = [f"{key.partition('.')[2]}={value}" for key, value in point.items()]
                yield " ".join([label, *notes]), own | common | data_settings | point


def _labelled(entries: Any, what: str) -> dict[str, Any]:
    if isinstance(entries, Mapping):
        return {str(label): entry for label, entry in entries.items()}
    entries = entries if isinstance(entries, list | tuple) else [entries]
    if not all(isinstance(entry, str | type) for entry in entries):
        raise GraphRegError(f"Settings and objects need labels; give {what} as a mapping.")
    return {entry if isinstance(entry, str) else entry.__name__: entry for entry in entries}


def _is_config(name: str) -> bool:
    return "/" in name or name.lower().endswith((".yaml", ".yml"))


def _method_settings(entry: Any, dataset: str) -> Settings:
    if not isinstance(entry, Mapping):
        entry = {"config" if isinstance(entry, str) and _is_config(entry) else "model": entry}
    if "config" in entry:
        entry = {**entry, "config": str(entry["config"]).replace("{dataset}", dataset.lower())}
    return flatten(entry)


def _applies(key: str, method: Settings) -> bool:
    section, _, name = key.partition(".")
    return section != "model" or name.partition(".")[0] in accepted_settings(model_class(method))
