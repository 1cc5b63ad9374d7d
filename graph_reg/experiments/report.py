"""A benchmark's table, in the terminal, as files and as a plot."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from scipy import stats
from tabulate import tabulate

from graph_reg.core.figures import png
from graph_reg.core.files import write_atomically
from graph_reg.experiments.plots import plot_differences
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


@dataclass(frozen=True)
class Report:
    """A benchmark's results. `runs` has a row for each run, with scores as fractions.

    Example:
        >>> report = benchmark(Suite(["LabelPropagation"], ["digits"], runs=2), workers=1)
        >>> report.summary.runs.tolist()
        [2]
    """

    runs: pd.DataFrame
    baseline: str
    metric: str = "acc"

    @property
    def failures(self) -> pd.DataFrame:
        """The runs that failed, with their `error`."""
        return self.runs[self.runs[f"test_{self.metric}"].isna()]

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each data set and method."""
        rows, val, test = [], f"val_{self.metric}", f"test_{self.metric}"
        for dataset, on_dataset in self.runs.groupby("dataset", sort=False):
            baseline = on_dataset[on_dataset.method == self.baseline]
            for method, runs in on_dataset.groupby("method", sort=False):
                differences = paired_differences(runs, baseline, test)
                if method == self.baseline:
                    differences = differences.iloc[:0]
                rows.append(
                    {
                        "dataset": dataset,
                        "method": method,
                        "runs": runs[test].count(),
                        "failed": runs[test].isna().sum(),
                        val: runs[val].mean(),
                        test: runs[test].mean(),
                        f"{test}_std": runs[test].std(),
                        "difference": differences.mean(),
                        "difference_ci95": confidence_radius(differences),
                        "worst_difference": differences.min(),
                        "fit_seconds": runs.fit_seconds.mean(),
                    }
                )
        return pd.DataFrame(rows)

    def table(self, style: str = "simple") -> str:
        """The summary as text, in one of tabulate's styles such as `github` or `latex_booktabs`."""
        test = f"test_{self.metric}"
        title = "Test" if self.metric == "acc" else f"Test {title_of(self.metric)}"
        headers = ["Data set", "Method", "Runs", "Validation", f"{title} ± SD"]
        headers += [f"vs {self.baseline} ± 95% CI", "Worst run", "Seconds"]
        cells = [
            [
                row["dataset"],
                row["method"],
                f"{row['runs']}" + (f" ({row['failed']} failed)" if row["failed"] else ""),
                plus_minus(row[f"val_{self.metric}"], math.nan),
                plus_minus(row[test], row[f"{test}_std"]),
                plus_minus(row["difference"], row["difference_ci95"], "+"),
                plus_minus(row["worst_difference"], math.nan, "+"),
                f"{row['fit_seconds']:.1f}" if row["runs"] else "",
            ]
            for row in self.summary.to_dict("records")
        ]
        if style == "github":
            headers, *cells = ([_markdown_text(cell) for cell in row] for row in [headers, *cells])
        text = tabulate(cells, headers, tablefmt=style, disable_numparse=True)
        return text.replace("±", r"$\pm$") if style.startswith("latex") else text

    def save(self, folder: Path, name: str) -> None:
        """Write `name`.csv, .md, .tex and .png, and `name`-runs.csv."""
        files: dict[str, str | bytes] = {
            "-runs.csv": to_csv(self.runs),
            ".csv": to_csv(self.summary),
            ".md": self.table("github") + "\n",
            ".tex": self.table("latex_booktabs") + "\n",
            ".png": png(
                plot_differences(self.summary, self.baseline, self.metric, title_of(self.metric))
            ),
        }
        for ending, content in files.items():
            write_atomically(folder / f"{name}{ending}", content)


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*\[\]<>|$&]|(?<!\w)_)", r"\\\1", " ".join(text.split()))
