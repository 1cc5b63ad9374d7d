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

from graph_reg.core.settings import shipped_names
from graph_reg.experiments import Report, Suite
from graph_reg.experiments.latex import initials
from graph_reg.experiments.report import plus_minus

HERE = Path(__file__).parent
RESULTS, PAGE = HERE / "results.csv", HERE.parent / "docs" / "results.md"
STABILITY = HERE / "stability.csv"
CELL = ["suite", "dataset", "method"]
COLUMNS = [*CELL, "split_seed", "seed", "val_acc", "test_acc", "val_balanced_acc"]
COLUMNS += ["test_balanced_acc", "fit_seconds", "in_warmup", "safeguards"]
CITATION = ["Cora", "CiteSeer", "PubMed"]
AUTHORS, SHARES = ", authors' settings", ", class shares"


def pivot(summary: pd.DataFrame, cells: list[str], rows: str) -> pd.DataFrame:
    """The cells as a table, each marked with its runs that ended in the warm-up."""
    counts = summary.get("in_warmup", [0] * len(cells))
    cells = [cell + (f" †{n}" if n else "") for cell, n in zip(cells, counts, strict=True)]
    columns = "method" if rows == "dataset" else "dataset"
    table = summary.assign(cell=cells).pivot(index=rows, columns=columns, values="cell")
    return table.loc[summary[rows].unique(), summary[columns].unique()].fillna("")


def markdown(table: pd.DataFrame) -> str:
    return tabulate(table.rename_axis(None), "keys", "github", disable_numparse=True)


def summary_of(runs: pd.DataFrame) -> pd.DataFrame:
    return Report(runs, runs.method.iloc[0]).summary


def with_safeguards(table: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    """A table with a row for each method, and a column that says which safeguards it has."""
    cells = summary_of(runs).set_index("dataset").loc[table.columns]
    return table.assign(Safeguards=cells.groupby("method").safeguards.agg(initials))


def beside_papers(runs: pd.DataFrame, figures: Mapping[Any, Any]) -> pd.DataFrame:
    """Mean ± standard deviation, then the paper's figure, in bold where ours reaches it."""
    summary, cells = summary_of(runs), []
    for row in summary.to_dict("records"):
        cell = plus_minus(row["test_acc"], row["test_acc_std"])
        figure = figures.get((row["method"].removesuffix(AUTHORS), row["dataset"]))
        if figure is not None:
            reached = round(100 * row["test_acc"], 2) >= figure
            cell = f"**{cell}** ({figure})" if reached else f"{cell} ({figure})"
        cells.append(cell)
    return with_safeguards(pivot(summary, cells, "method"), runs)


def with_seconds(table: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    seconds = runs.groupby("method").fit_seconds.mean().map("{:.1f}".format)
    return table.assign(**{"Seconds on Cora": seconds})


def against_baseline(
    runs: pd.DataFrame, baseline: str = "Supervised", rows: str = "method", metric: str = "acc"
) -> pd.DataFrame:
    """Each method's mean, its paired difference to the baseline, and that of its worst run."""
    summary, cells, test = Report(runs, baseline, metric).summary, [], f"test_{metric}"
    for row in summary.to_dict("records"):
        if row["method"] == row["baseline"]:
            cells.append(plus_minus(row[test], row[f"{test}_std"]))
        else:
            difference = plus_minus(row["difference"], row["difference_ci95"], "+")
            worst = plus_minus(row["worst_difference"], math.nan, "+")
            cells.append(f"{100 * row[test]:.1f} ({difference}; worst {worst})")
    table = pivot(summary, cells, rows)
    return with_safeguards(table, runs) if rows == "method" else table


def with_and_without_shares(runs: pd.DataFrame) -> pd.DataFrame:
    """Each method's mean, and below it that with class shares and the paired difference."""
    summary = summary_of(runs.assign(baseline=runs.method.str.removesuffix(SHARES)))
    cells = [
        f"{100 * row['test_acc']:.1f}"
        + (
            f" ({plus_minus(row['difference'], row['difference_ci95'], '+')})"
            if SHARES in row["method"]
            else ""
        )
        for row in summary.to_dict("records")
    ]
    return pivot(summary, cells, "method")


def lead_of_consensus(runs: pd.DataFrame) -> pd.DataFrame:
    """Consensus's lead over each other method, on validation nodes and on test nodes."""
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
    """Validation accuracy at the kept epoch (worst there; worst at the end)."""
    rows = []
    for preset, own in runs.groupby("preset"):
        folder, dataset = str(preset).split("/")
        cell = plus_minus(own["kept"].mean(), own["kept"].std())
        cell += f" ({100 * own['kept'].min():.1f}; {100 * own['last'].min():.1f})"
        place = {"method": f"`{folder}/`", "dataset": f"`{dataset}`"}
        rows.append({**place, "cell": cell, "in_warmup": own["in_warmup"].sum()})
    summary = pd.DataFrame(rows)
    return pivot(summary, summary.cell.tolist(), "method")


def in_order(runs: pd.DataFrame, methods: Any) -> pd.DataFrame:
    """The runs of these methods, in that order. Data sets keep theirs."""
    places = {"method": list(methods), "dataset": list(runs.dataset.unique())}
    runs = runs[runs.method.isin(places["method"])]
    return runs.sort_values(
        list(places), key=lambda names: names.map(places[names.name].index), kind="stable"
    )


def render(results: pd.DataFrame) -> str:
    def runs(*suites: str) -> pd.DataFrame:
        """A run that several of the suites share counts once."""
        found = pd.concat([results[results.suite == suite] for suite in suites])
        found = found.drop_duplicates(["dataset", "method", "split_seed", "seed"])
        if len(suites) == 1 and f"suites/{suites[0]}" in shipped_names():
            return in_order(found, Suite.from_file(f"suites/{suites[0]}").methods)
        return found

    citation = runs("papers", "consensus", "compared", "compared-pubmed")
    citation = in_order(
        citation[citation.dataset.isin(CITATION)], Suite.from_file("suites/compared").methods
    )
    amazon = runs("amazon")
    authors = pd.concat(
        [
            runs("papers", "nasa-authors", "s-mixup-authors"),
            amazon[amazon.method == "NASA"].assign(method=f"NASA{AUTHORS}"),
        ]
    )
    authors = in_order(authors, ["GCN", "NASA", f"NASA{AUTHORS}", "S-Mixup", f"S-Mixup{AUTHORS}"])
    shares = runs("class-shares")
    is_public = shares.dataset.isin(CITATION)
    batches, whole = runs("mini-batches"), runs("defaults-large")
    whole = whole[whole.dataset.isin(batches.dataset) & whole.method.isin(batches.method)]
    both = pd.concat([whole, batches.assign(method=batches.method + ", in batches")])
    tables = {
        "safeguards": against_baseline(runs("safeguards")),
        "citation": with_seconds(beside_papers(citation, published.METHODS), runs("timing")),
        "recipe": lead_of_consensus(runs("consensus")),
        "stability": across_seeds(pd.read_csv(STABILITY)),
        "imbalanced": against_baseline(runs("imbalanced"), metric="balanced_acc"),
        "authors_citation": beside_papers(
            authors[authors.dataset.isin(CITATION) & authors.method.str.endswith(AUTHORS)],
            published.METHODS,
        ),
        "papers": beside_papers(authors[~authors.dataset.isin(CITATION)], published.METHODS),
        "few_labels": beside_papers(runs("few-labels"), published.METHODS),
        "shares": with_and_without_shares(
            pd.concat([shares[~is_public], runs("class-shares-random")])
        ),
        "shares_public": with_and_without_shares(shares[is_public]),
        "amazon": against_baseline(amazon, "GCN"),
        "amazon_balanced": against_baseline(amazon, "GCN", metric="balanced_acc"),
        "defaults": against_baseline(runs("defaults", "defaults-large"), rows="dataset"),
        "other_defaults": beside_papers(runs("defaults-all"), {}),
        "nasa_ablations": beside_papers(runs("nasa-ablations"), published.ABLATIONS),
        "s_mixup_ablations": beside_papers(runs("s-mixup-ablations"), published.ABLATIONS),
        "sensitivity": beside_papers(runs("s-mixup-sensitivity"), {}),
        "tables": against_baseline(runs("tables"), rows="dataset"),
        "batches": beside_papers(both.sort_values("method", kind="stable"), {}),
    }
    template = Template((HERE / "results_page.md").read_text())
    return template.substitute({name: markdown(table) for name, table in tables.items()})


def collect(results: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """The results, with the folder's runs in place of those of the same suite, data and method."""
    for file in sorted(folder.glob("*-runs.csv")):
        suite = file.name.removesuffix("-runs.csv")
        if suite == "tuning":
            continue
        fresh = pd.read_csv(file).assign(suite=suite).reindex(columns=COLUMNS).round(4)
        if fresh.test_acc.isna().any():
            raise SystemExit(f"{file} has failed runs; run that suite again.")
        replaced = results.set_index(CELL).index.isin(fresh.set_index(CELL).index)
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
