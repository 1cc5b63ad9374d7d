"""Write docs/results.md from results.csv and stability.csv in benchmarks/.

    python benchmarks/results_page.py [--collect runs/benchmark]

With --collect, the runs of the suites in that folder first replace those in results.csv.
"""

import argparse
import math
from collections.abc import Mapping
from pathlib import Path
from string import Template
from typing import Any

import pandas as pd
import published
from tabulate import tabulate

from graph_reg.experiments import Report
from graph_reg.experiments.report import plus_minus

HERE = Path(__file__).parent
RESULTS, PAGE = HERE / "results.csv", HERE.parent / "docs" / "results.md"
STABILITY = HERE / "stability.csv"
COLUMNS = ["suite", "dataset", "method", "split_seed", "seed", "val_acc", "test_acc"]
COLUMNS += ["val_balanced_acc", "test_balanced_acc", "fit_seconds"]
CITATION = ["Cora", "CiteSeer", "PubMed"]


def pivot(summary: pd.DataFrame, cells: list[str], rows: str) -> pd.DataFrame:
    columns = "method" if rows == "dataset" else "dataset"
    table = summary.assign(cell=cells).pivot(index=rows, columns=columns, values="cell")
    return table.loc[summary[rows].unique(), summary[columns].unique()].fillna("")


def markdown(table: pd.DataFrame) -> str:
    return tabulate(table.rename_axis(None), "keys", "github", disable_numparse=True)


def beside_papers(runs: pd.DataFrame, rows: str, figures: Mapping[Any, Any]) -> pd.DataFrame:
    """Mean ± standard deviation, then the paper's figure, in bold where ours reaches it."""
    summary, cells = Report(runs, runs.method.iloc[0]).summary, []
    for row in summary.to_dict("records"):
        cell = plus_minus(row["test_acc"], row["test_acc_std"])
        figure = figures.get((row["method"], row["dataset"]))
        if figure is not None:
            reached = round(100 * row["test_acc"], 2) >= figure
            cell = f"**{cell}** ({figure})" if reached else f"{cell} ({figure})"
        cells.append(cell)
    return pivot(summary, cells, rows)


def with_seconds(runs: pd.DataFrame) -> pd.DataFrame:
    seconds = runs.pivot_table("fit_seconds", "method", "dataset")[CITATION].map("{:.1f}".format)
    table = beside_papers(runs, "method", published.METHODS)[CITATION]
    return table.assign(**{"Seconds a run": seconds.agg(" / ".join, axis=1)})


def against_baseline(
    runs: pd.DataFrame, baseline: str = "Supervised", rows: str = "dataset", metric: str = "acc"
) -> pd.DataFrame:
    """Each method's mean, its paired difference to the baseline, and that of its worst run."""
    summary, cells, test = Report(runs, baseline, metric).summary, [], f"test_{metric}"
    for row in summary.to_dict("records"):
        if row["method"] == baseline:
            cells.append(plus_minus(row[test], row[f"{test}_std"]))
        else:
            difference = plus_minus(row["difference"], row["difference_ci95"], "+")
            worst = plus_minus(row["worst_difference"], math.nan, "+")
            cells.append(f"{100 * row[test]:.1f} ({difference}; worst {worst})")
    return pivot(summary, cells, rows)


def recipe_against_parents(runs: pd.DataFrame) -> pd.DataFrame:
    """Consensus's lead over each parent, on validation nodes and on test nodes."""
    summary = Report(runs, "Consensus").summary
    own = summary[summary.method == "Consensus"].set_index("dataset").val_acc
    summary = summary[summary.method != "Consensus"]
    cells = [
        f"{100 * (own[row['dataset']] - row['val_acc']):+.1f}; "
        + plus_minus(-row["difference"], row["difference_ci95"], "+")
        for row in summary.to_dict("records")
    ]
    return pivot(summary, cells, "method").rename("over {}".format)


def across_seeds(runs: pd.DataFrame) -> pd.DataFrame:
    """Validation accuracy at the kept epoch (worst there; worst at the end; kept in warm-up)."""
    rows = []
    for preset, own in runs.groupby("preset", sort=False):
        folder, dataset = str(preset).split("/")
        cell = plus_minus(own["kept"].mean(), own["kept"].std())
        worst = f"{100 * own['kept'].min():.1f}; {100 * own['last'].min():.1f}"
        cell += f" ({worst}; {own['in_warmup'].sum()})"
        rows.append({"method": f"`{folder}/`", "dataset": f"`{dataset}`", "cell": cell})
    summary = pd.DataFrame(rows)
    return pivot(summary, summary.cell.tolist(), "method")


def render(results: pd.DataFrame) -> str:
    def runs(*suites: str) -> pd.DataFrame:
        return pd.concat([results[results.suite == suite] for suite in suites])

    papers, recipe = runs("papers", "few-labels"), runs("consensus")
    compared, is_citation = runs("compared", "compared-pubmed"), papers.dataset.isin(CITATION)
    citation = [papers[is_citation], recipe[recipe.method == "Consensus"]]
    batches, whole = runs("mini-batches"), runs("defaults-large")
    whole = whole[whole.dataset.isin(batches.dataset) & whole.method.isin(batches.method)]
    both = pd.concat([whole, batches.assign(method=batches.method + ", in batches")])
    tables = {
        "citation": with_seconds(pd.concat([*citation, compared[compared.method != "GCN"]])),
        "recipe": recipe_against_parents(recipe),
        "stability": across_seeds(pd.read_csv(STABILITY)),
        "imbalanced": against_baseline(runs("imbalanced"), rows="method", metric="balanced_acc"),
        "papers": beside_papers(papers[~is_citation], "dataset", published.METHODS),
        "amazon": against_baseline(runs("amazon"), "GCN", "method"),
        "amazon_balanced": against_baseline(runs("amazon"), "GCN", "method", "balanced_acc"),
        "defaults": against_baseline(runs("defaults", "defaults-large")),
        "other_defaults": beside_papers(runs("defaults-all"), "method", {}),
        "nasa_ablations": beside_papers(runs("nasa-ablations"), "method", published.ABLATIONS),
        "s_mixup_ablations": beside_papers(
            runs("s-mixup-ablations"), "method", published.ABLATIONS
        ),
        "sensitivity": beside_papers(runs("s-mixup-sensitivity"), "method", {}),
        "tables": against_baseline(runs("tables")),
        "batches": beside_papers(both.sort_values("method", kind="stable"), "method", {}),
    }
    template = Template((HERE / "results_page.md").read_text())
    return template.substitute({name: markdown(table) for name, table in tables.items()})


def collect(results: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """The results, with the folder's runs in place of those of the same suite and data set."""
    for file in sorted(folder.glob("*-runs.csv")):
        suite = file.name.removesuffix("-runs.csv")
        if suite == "tuning":
            continue
        fresh = pd.read_csv(file).assign(suite=suite).reindex(columns=COLUMNS).round(4)
        if fresh.test_acc.isna().any():
            raise SystemExit(f"{file} has failed runs; run that suite again.")
        replaced = (results.suite == suite) & results.dataset.isin(fresh.dataset)
        results = pd.concat([results[~replaced], fresh]).infer_objects()
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--collect", type=Path)
    folder = parser.parse_args().collect
    results = pd.read_csv(RESULTS).reindex(columns=COLUMNS)
    results = collect(results, folder) if folder else results
    results.to_csv(RESULTS, index=False)
    PAGE.write_text(render(results))


if __name__ == "__main__":
    main()
