"""graph-reg benchmark."""

from dataclasses import replace
from pathlib import Path

from graph_reg.cli.options import CommandParser, parse_value
from graph_reg.core.errors import GraphRegError
from graph_reg.core.settings import flatten
from graph_reg.experiments.benchmarking import DEFAULT_OUTPUT, benchmark
from graph_reg.experiments.suite import Suite


def run(args: list[str]) -> None:
    parser = CommandParser("benchmark")
    add = parser.add_argument
    add("--suite", help="a suite file, or a shipped one such as suites/papers; flags override it")
    add("--methods", nargs="+", help="classes or configs: Supervised my.Method 'nasa/{dataset}'")
    add("--datasets", nargs="+", help="graph names, or configs with a data section")
    add("--splits", type=int, help="how many splits (default: 5 if random, else all there are)")
    add("--seeds", type=int, help="how many seeds on each split (default: enough for --runs)")
    add("--runs", type=int, help="runs of each method on each data set (default: 10)")
    add("--grid", nargs="+", action="extend", default=[], help="such as model.alpha=0.5,1")
    add("--baseline", help="the row that the others are compared with (default: the first)")
    add("--metric", help="acc (the default), balanced_acc, macro_f1, roc_auc, recall/<class>, ...")
    add("--name", help="the name of the report's files")
    add("--output", default=DEFAULT_OUTPUT, help="results and reports go here (%(default)s)")
    add("--workers", type=int, help="processes (default: one for each GPU, or else for each core)")
    options, settings = parser.parse_with_settings(args)
    if "model" in settings:
        raise GraphRegError("benchmark compares several models; name them with --methods.")

    suite = Suite.from_file(options.suite) if options.suite else Suite()
    names = ("methods", "datasets", "splits", "seeds", "runs", "baseline", "name", "metric")
    changes = {name: getattr(options, name) for name in names if getattr(options, name) is not None}
    # With a suite, a label picks that row or column of it.
    for name in changes.keys() & {"methods", "datasets"}:
        labelled = getattr(suite, name)
        if isinstance(labelled, dict):
            changes[name] = {label: labelled.get(label, label) for label in changes[name]}
    grid = {}
    for entry in options.grid:
        key, _, values = entry.partition("=")
        grid[key] = parse_value(values if values.startswith("[") else f"[{values}]")
    suite = replace(
        suite,
        **changes,
        grid=flatten(suite.grid) | grid,
        settings=flatten(suite.settings) | settings,
    )

    report = benchmark(suite, options.output, options.workers)
    print(report.table())
    print(f"\nWrote {Path(options.output, suite.name)}.csv, .md, .tex, .png and -runs.csv")
    for failed in report.failures.itertuples():
        place = (
            f"{failed.method} on {failed.dataset}, split {failed.split_seed}, seed {failed.seed}"
        )
        print(f"Failed: {place}: {failed.error}")
    if len(report.failures):
        raise GraphRegError(f"{len(report.failures)} run(s) failed; the same command retries them.")
