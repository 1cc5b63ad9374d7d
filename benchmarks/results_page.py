"""Write docs/results.md from benchmarks/results.csv.

    python benchmarks/results_page.py [--collect runs/benchmark]

With --collect, the runs of the suites in that folder first replace those in results.csv.
"""

import argparse
import math
from pathlib import Path
from string import Template

import pandas as pd
from tabulate import tabulate

from graph_reg.experiments import Report
from graph_reg.experiments.report import plus_minus

HERE = Path(__file__).parent
RESULTS, PAGE = HERE / "results.csv", HERE.parent / "docs" / "results.md"
COLUMNS = ["suite", "dataset", "method", "split_seed", "seed", "val_acc", "test_acc"]

# Table 2 of both papers and NASA's Tables 3 and 4. The GCN's last two figures are S-Mixup's.
_GRAPHS = ["Cora", "CiteSeer", "PubMed", "Computers", "Photo", "CS", "Physics"]
_PUBLISHED_ROWS: dict[str, list[float | None]] = {
    "GCN": [81.5, 70.3, 79.0, 82.3, 90.4, 91.45, 93.46],
    "NASA": [85.1, 75.5, 80.2, 85.5, 92.7],
    "S-Mixup": [84.78, 74.39, 79.70, None, None, 92.33, 94.61],
    "no augmentation": [84.5, 75.0],
    "DropEdge": [84.7, 75.1],
    "DropNode": [84.6, 74.9],
    "Dropout": [84.5, 74.7],
    "static training": [84.7, 70.7],
    "no neighbours": [83.4, 73.1],
    "no sharpening": [83.7, 72.7],
    "no inter-class nodes": [84.12, 73.43],
    "no intra-class nodes": [82.88, 70.90],
    "no edges": [84.10, 70.96],
    "low-gradient edges": [84.15, 72.59],
}
_PUBLISHED_FEW = {"GCN": [70.1, 58.4, 71.8], "NASA": [75.2, 63.4, 74.0]}
PUBLISHED = {
    (method, graph + suffix): figure
    for rows, suffix in ((_PUBLISHED_ROWS, ""), (_PUBLISHED_FEW, "-5"))
    for method, figures in rows.items()
    for graph, figure in zip(_GRAPHS, figures, strict=False)
}


def summary_of(runs: pd.DataFrame, baseline: str) -> pd.DataFrame:
    return Report(runs.assign(fit_seconds=math.nan), baseline).summary


def grid(summary: pd.DataFrame, cells: list[str], rows: str, columns: str) -> str:
    table = summary.assign(cell=cells).pivot(index=rows, columns=columns, values="cell")
    table = table.loc[summary[rows].unique(), summary[columns].unique()].fillna("")
    return tabulate(table.rename_axis(None), "keys", "github", disable_numparse=True)


def beside_papers(runs: pd.DataFrame, rows: str, *, published: bool = True) -> str:
    """Mean ± standard deviation, then the paper's figure, in bold where ours reaches it."""
    summary, cells = summary_of(runs, runs.method.iloc[0]), []
    for row in summary.to_dict("records"):
        cell = plus_minus(row["test_acc"], row["test_acc_std"])
        figure = PUBLISHED.get((row["method"], row["dataset"])) if published else None
        if figure is not None:
            reached = round(100 * row["test_acc"], 2) >= figure
            cell = f"**{cell}** ({figure})" if reached else f"{cell} ({figure})"
        cells.append(cell)
    return grid(summary, cells, rows, "method" if rows == "dataset" else "dataset")


def against_baseline(runs: pd.DataFrame) -> str:
    """Each method's mean, its paired difference to Supervised, and that of its worst run."""
    summary, cells = summary_of(runs, "Supervised"), []
    for row in summary.to_dict("records"):
        if row["method"] == "Supervised":
            cells.append(plus_minus(row["test_acc"], row["test_acc_std"]))
        else:
            difference = plus_minus(row["difference"], row["difference_ci95"], "+")
            worst = plus_minus(row["worst_difference"], math.nan, "+")
            cells.append(f"{100 * row['test_acc']:.1f} ({difference}; worst {worst})")
    return grid(summary, cells, "dataset", "method")


def render(results: pd.DataFrame) -> str:
    def runs(*suites: str) -> pd.DataFrame:
        return pd.concat([results[results.suite == suite] for suite in suites])

    batches, whole = runs("mini-batches"), runs("defaults-large")
    whole = whole[whole.dataset.isin(batches.dataset) & whole.method.isin(batches.method)]
    both = pd.concat([whole, batches.assign(method=batches.method + ", in batches")])
    return Template((HERE / "results_page.md").read_text()).substitute(
        papers=beside_papers(runs("papers", "few-labels"), "dataset"),
        defaults=against_baseline(runs("defaults", "defaults-large")),
        nasa_ablations=beside_papers(runs("nasa-ablations"), "method"),
        s_mixup_ablations=beside_papers(runs("s-mixup-ablations"), "method"),
        sensitivity=beside_papers(runs("s-mixup-sensitivity"), "method", published=False),
        tables=against_baseline(runs("tables")),
        batches=beside_papers(both.sort_values("method", kind="stable"), "method", published=False),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--collect", type=Path)
    folder = parser.parse_args().collect
    results = pd.read_csv(RESULTS)
    for file in sorted(folder.glob("*-runs.csv")) if folder else []:
        suite = file.name.removesuffix("-runs.csv")
        fresh = pd.read_csv(file).assign(suite=suite)[COLUMNS].round(4)
        if fresh.test_acc.isna().any():
            raise SystemExit(f"{file} has failed runs; run that suite again.")
        results = pd.concat([results[results.suite != suite], fresh]).infer_objects()
    results.to_csv(RESULTS, index=False)
    PAGE.write_text(render(results))


if __name__ == "__main__":
    main()
