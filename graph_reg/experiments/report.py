"""A benchmark's table, in the terminal, as files and as a plot."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from scipy import stats
from tabulate import tabulate

from graph_reg.core.figures import file_content
from graph_reg.core.files import file_name, write_atomically
from graph_reg.experiments.latex import latex_table
from graph_reg.experiments.plots import plot_against, plot_differences, plot_gaps
from graph_reg.experiments.run import Run
from graph_reg.experiments.suite import is_of_data, label_of
from graph_reg.methods.pseudo_labels import PseudoLabelMethod
from graph_reg.methods.warm_up import WarmUpMethod
from graph_reg.metrics.scores import title_of
from graph_reg.tables.spreadsheet import to_csv


def paired_differences(runs: pd.DataFrame, baseline: pd.DataFrame, score: str) -> pd.Series:
    """A score minus the baseline's, by split and seed, where both runs finished."""
    own, other = (table.set_index(["split_seed", "seed"])[score] for table in (runs, baseline))
    return (own - other).dropna()


def confidence_radius(differences: pd.Series) -> float:
    """Half the width of the mean's 95% t interval.

    Runs on the same split are not independent, so with several splits each split counts once.
    """
    by_split = differences.groupby("split_seed").mean()
    sample = by_split if len(by_split) > 1 else differences
    if len(sample) < 2:
        return math.nan
    return float(stats.t.ppf(0.975, len(sample) - 1) * sample.sem())


def plus_minus(mean: float, spread: float, sign: str = "") -> str:
    """Fractions as percentages; a missing part is left out."""
    if math.isnan(mean):
        return ""
    return f"{100 * mean:{sign}.1f}" + ("" if math.isnan(spread) else f" ± {100 * spread:.1f}")


def describe_safeguards(run: Run, in_effect: Mapping[str, Any] | None = None) -> str:
    """Which of our safeguards a run has, with the alignment's strength if that is known."""
    model, names = run.model | dict(in_effect or {}), []
    if issubclass(run.model_class, WarmUpMethod) and model.get("warmup_epochs") != 0:
        names.append("warm-up")
    if issubclass(run.model_class, PseudoLabelMethod):
        if not names and model.get("ramp_epochs") != 0:
            names.append("ramp")
        if (strength := model.get("alignment")) != 0:
            names.append("alignment" if strength is None else f"alignment {strength:.2g}")
    if run.data.get("scaling", "auto") == "auto":
        names.append("scaling")
    return ", ".join(names) or "none"


@dataclass(frozen=True)
class Report:
    """A benchmark's results. `runs` has a row for each run, with scores as fractions.

    Args:
        baseline: The method that the others are compared with.
        grid: The grid's settings, each of which is a column of `runs`.
        gaps: Each run's generalization gap by epoch.

    Example:
        >>> report = benchmark(Suite(["LabelPropagation"], ["digits"], runs=2), workers=1)
        >>> report.summary.runs.tolist()
        [2]
    """

    runs: pd.DataFrame
    baseline: str
    metric: str = "acc"
    grid: tuple[str, ...] = ()
    gaps: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def failures(self) -> pd.DataFrame:
        """The runs that failed, with their `error`."""
        return self.runs[self.runs[f"test_{self.metric}"].isna()]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row for each data set and method. `baseline` names the row that it is paired with."""
        rows, val, test = [], f"val_{self.metric}", f"test_{self.metric}"
        complete = self._complete_runs()
        for dataset, on_dataset in complete.groupby("dataset", sort=False):
            for method, runs in on_dataset.groupby("method", sort=False):
                first = runs.iloc[0]
                baseline = on_dataset[on_dataset.method == first.baseline]
                differences = paired_differences(runs, baseline, test)
                if method == first.baseline:
                    differences = differences.iloc[:0]
                finished = runs.dropna(subset=test)
                safeguards = (finished if len(finished) else runs).safeguards.unique()
                rows.append(
                    {
                        "dataset": dataset,
                        "method": method,
                        "runs": len(finished),
                        "failed": len(runs) - len(finished),
                        val: runs[val].mean(),
                        test: runs[test].mean(),
                        f"{test}_std": runs[test].std(),
                        "difference": differences.mean(),
                        "difference_ci95": confidence_radius(differences),
                        "worst_difference": differences.min(),
                        "fit_seconds": runs.fit_seconds.mean(),
                        "in_warmup": int(runs.in_warmup.eq(True).sum()),
                        "gap": runs.gap.mean(),
                        "gap_std": runs.gap.std(),
                        "safeguards": " / ".join(safeguards),
                        **first[["baseline", "family", *self.grid]],
                    }
                )
        return pd.DataFrame(rows)

    def table(self, style: str = "simple") -> str:
        """The summary as text, in one of tabulate's styles such as `github` or `latex_booktabs`."""
        test = f"test_{self.metric}"
        title = "Test" if self.metric == "acc" else f"Test {title_of(self.metric)}"
        headers = ["Data set", "Method", "Runs", "Validation", f"{title} ± SD"]
        headers += [f"vs {self.baseline} ± 95% CI", "Worst run"]
        headers += ["Loss gap", "Seconds", "Safeguards"]
        cells = [
            [
                row["dataset"],
                row["method"],
                _count_of_runs(row),
                plus_minus(row[f"val_{self.metric}"], math.nan),
                plus_minus(row[test], row[f"{test}_std"]),
                plus_minus(row["difference"], row["difference_ci95"], "+"),
                plus_minus(row["worst_difference"], math.nan, "+"),
                "" if math.isnan(row["gap"]) else f"{row['gap']:.2f}",
                f"{row['fit_seconds']:.1f}" if row["runs"] else "",
                row["safeguards"],
            ]
            for row in self.summary.to_dict("records")
        ]
        if style == "github":
            headers, *cells = ([_markdown_text(cell) for cell in row] for row in [headers, *cells])
        text = tabulate(cells, headers, tablefmt=style, disable_numparse=True)
        return text.replace("±", r"$\pm$") if style.startswith("latex") else text

    def latex(self) -> str:
        """Methods × data sets for a paper, with the best in bold. A grid of data adds columns."""
        of_data, of_methods = self._axes
        values = [", ".join(row[key] for key in of_data) for row in self.summary.to_dict("records")]
        cells = self._scores.assign(row=self._labels("family", of_methods), value=values)
        return latex_table(cells, ", ".join(key.removeprefix("data.") for key in of_data))

    def figures(self) -> dict[str, Figure]:
        """The differences, the gap by epoch, and the score against each setting of the grid.

        Each goes by the ending of its file's name.
        """
        score = title_of(self.metric)
        figures = {"": plot_differences(self._scores, self.baseline, score)}
        if len(self.gaps) and self.gaps.epoch.any():
            of_data, of_methods = self._axes
            places = self.summary[["method", "dataset"]].assign(
                panel=self._labels("dataset", of_data), line=self._labels("family", of_methods)
            )
            figures["-gap"] = plot_gaps(self.gaps.merge(places))
        for key in self.grid:
            others = [other for other in self.grid if other != key]
            lines = self._scores.assign(
                panel=self.summary.dataset, line=self._labels("family", others), x=self.summary[key]
            )
            figures[f"-{file_name(key)}"] = plot_against(lines, key.partition(".")[2], score)
        return figures

    def save(self, folder: Path, name: str) -> None:
        """Write `name`.csv, .md and .tex, `name`-runs.csv, and each figure as .png and .pdf."""
        files: dict[str, str | bytes] = {
            "-runs.csv": to_csv(self.runs),
            ".csv": to_csv(self.summary),
            ".md": self.table("github") + "\n",
            ".tex": self.latex(),
        }
        for ending, figure in self.figures().items():
            files |= {f"{ending}.{kind}": file_content(figure, kind) for kind in ("png", "pdf")}
        for ending, content in files.items():
            write_atomically(folder / f"{name}{ending}", content)

    def _complete_runs(self) -> pd.DataFrame:
        """Runs that `benchmark` has not made, such as a peer's, may have only their scores."""
        runs = self.runs.reset_index(drop=True)
        usual = {"baseline": self.baseline, "family": runs.method, "safeguards": "none"}
        usual |= {"in_warmup": False, "gap": math.nan}
        given = {
            name: runs[name].where(runs[name].notna(), usual[name])
            for name in usual
            if name in runs
        }
        return runs.assign(**usual | given)

    @property
    def _axes(self) -> tuple[list[str], list[str]]:
        """The grid's settings of the data, and its others."""
        of_data = list(filter(is_of_data, self.grid))
        return of_data, [key for key in self.grid if key not in of_data]

    @property
    def _scores(self) -> pd.DataFrame:
        """The summary, with the test score as `mean` and `std` whatever the metric."""
        test = f"test_{self.metric}"
        return self.summary.rename(columns={test: "mean", f"{test}_std": "std"})

    def _labels(self, column: str, keys: list[str]) -> list[str]:
        """That column of the summary, with each row's values of these settings of the grid."""
        return [
            label_of(row[column], {key: row[key] for key in keys if pd.notna(row[key])})
            for row in self.summary.to_dict("records")
        ]


def _count_of_runs(row: Mapping[Any, Any]) -> str:
    counts = {"failed": row["failed"], "in warm-up": row["in_warmup"]}
    notes = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
    return f"{row['runs']} ({notes})" if notes else str(row["runs"])


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|$&]|(?<!\w)_)", r"\\\1", " ".join(text.split()))
