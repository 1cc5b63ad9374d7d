"""graph-reg benchmark, tune and probe."""

import shlex
from dataclasses import replace
from pathlib import Path

from tabulate import tabulate

from graph_reg.augment import AUGMENTATIONS
from graph_reg.cli.command_line import CommandLine, CommandParser, parse_value
from graph_reg.core.errors import GraphRegError
from graph_reg.core.settings import flatten, read_mapping
from graph_reg.core.terminal import say
from graph_reg.experiments.benchmarking import DEFAULT_OUTPUT as BENCHMARK_OUTPUT
from graph_reg.experiments.benchmarking import benchmark
from graph_reg.experiments.probing import (
    DEFAULT_AUGMENTATIONS,
    DEFAULT_RATES,
    probe,
)
from graph_reg.experiments.probing import DEFAULT_OUTPUT as PROBE_OUTPUT
from graph_reg.experiments.suite import Suite
from graph_reg.experiments.tuning import tune


def run(line: CommandLine, description: str) -> None:
    commands = {"benchmark": _benchmark, "tune": _tune, "probe": _probe}
    commands[line.command](CommandParser(line, description))


def _benchmark(parser: CommandParser) -> None:
    add = parser.add_argument
    add("--suite", help="a suite file, or a shipped one such as suites/papers; flags override it")
    add("--methods", nargs="+", help="classes or configs: Supervised my.Method 'nasa/{dataset}'")
    add("--datasets", nargs="+", help="graph names, or configs with a data section")
    add("--splits", type=int, help="how many splits (default: 5 if random, else all there are)")
    add("--seeds", type=int, help="how many seeds on each split (default: enough for --runs)")
    add("--runs", type=int, help="runs of each method on each data set (default: 10)")
    add("--grid", nargs="+", action="extend", default=[], help="such as model.alpha=0.5,1")
    add("--baseline", help="the method that the others are compared with (default: the first)")
    add(
        "--metric", help="acc (the default for classes), macro_f1, roc_auc, r2, recall/<class>, ..."
    )
    add("--tune", type=int, metavar="TRIALS", help="first give each method the same search")
    add("--name", help="the name of the report's files")
    add("--output", default=BENCHMARK_OUTPUT, help="results and reports go here (%(default)s)")
    add("--workers", type=int, help="processes (default: one for each GPU, or else for each core)")
    options, settings = parser.parse()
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
    if options.tune is not None:
        changes["tune"] = {**(suite.tune or {}), "trials": options.tune}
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
    say(report.table())
    if report.summary.in_warmup.any():
        say(
            "\nA run in warm-up kept an epoch from before its regularizer set in, so its score is "
            "the plain backbone's.\nTo rule that out, add --model.fallback false."
        )
    stem = Path(options.output, suite.name)
    say(f"\nWrote {stem}.csv, .md, .tex and -runs.csv, and the figures as .png and .pdf")
    if suite.tune is not None:
        say(f"The tuned configs are in {Path(options.output, 'tuned')}")
    for failed in report.failures.itertuples():
        place = (
            f"{failed.method} on {failed.dataset}, split {failed.split_seed}, seed {failed.seed}"
        )
        say(f"Failed: {place}: {failed.error}")
    if len(report.failures):
        raise GraphRegError(f"{len(report.failures)} run(s) failed; the same command retries them.")


def _tune(parser: CommandParser) -> None:
    add = parser.add_argument
    add("--config", help="a config or preset to start from; or give --model and --data.name")
    add("--space", help="a YAML file of choices and ranges (default: the class's own)")
    add("--trials", type=int, default=30, help="the study's total (%(default)s)")
    add("--seeds", type=int, default=3, help="runs that a trial averages (%(default)s)")
    add("--metric", help="val_acc (the default for classes), val_loss, val_roc_auc, ...")
    add("--output", help="the config to write (default: in runs/tune)")
    add("--storage", help="a database URL (default: a SQLite file in runs/tune)")
    add("--study", help="the study's name (default: derived from the settings)")
    add("--workers", type=int, help="processes on this host (default: one for each GPU, or 1)")
    options, settings = parser.parse()

    passed = ("trials", "seeds", "metric", "output", "storage", "study", "workers")
    space = read_mapping(options.space) if options.space else None
    tuned = tune(settings, space, **{name: getattr(options, name) for name in passed})
    say(f"Best {tuned.metric}: {tuned.score:.4f}")
    for key, value in tuned.values.items():
        say(f"  {key}: {value}")
    say(f"Train with it: graph-reg fit --config {shlex.quote(str(tuned.config))}")


def _probe(parser: CommandParser) -> None:
    add = parser.add_argument
    names = f"import paths, or any of {', '.join(AUGMENTATIONS)}"
    add("--augmentations", nargs="+", default=DEFAULT_AUGMENTATIONS, help=names)
    add("--rates", nargs="+", type=float, default=DEFAULT_RATES, help="%(default)s")
    add("--config", help="a config with the data and the backbone's settings")
    add("--seeds", type=int, default=3, help="seeds that a score averages (%(default)s)")
    add("--output", default=PROBE_OUTPUT, help="the table and pictures go here (%(default)s)")
    add("--workers", type=int, help="processes (default: one for each GPU, or 1)")
    options, settings = parser.parse()

    scores = probe(
        settings,
        options.augmentations,
        options.rates,
        seeds=options.seeds,
        output=options.output,
        workers=options.workers,
    )
    rows = scores.astype(object).where(scores.notna(), None)
    say(tabulate(rows.to_dict("list"), "keys", floatfmt=("", "g", ".1%", ".1f")))
    say(f"\nWrote probe.csv, dilemma.png and hops.png to {options.output}")
