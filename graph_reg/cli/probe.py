"""graph-reg probe."""

from tabulate import tabulate

from graph_reg.augment import AUGMENTATIONS
from graph_reg.cli.options import CommandParser
from graph_reg.experiments.probing import (
    DEFAULT_AUGMENTATIONS,
    DEFAULT_OUTPUT,
    DEFAULT_RATES,
    probe,
)


def run(args: list[str]) -> None:
    parser = CommandParser("probe")
    add = parser.add_argument
    names = f"import paths, or any of {', '.join(AUGMENTATIONS)}"
    add("--augmentations", nargs="+", default=DEFAULT_AUGMENTATIONS, help=names)
    add("--rates", nargs="+", type=float, default=DEFAULT_RATES, help="%(default)s")
    add("--config", help="a config with the data and the backbone's settings")
    add("--seeds", type=int, default=3, help="seeds that a score averages (%(default)s)")
    add("--output", default=DEFAULT_OUTPUT, help="the table and pictures go here (%(default)s)")
    add("--workers", type=int, help="processes (default: one for each GPU, or 1)")
    options, settings = parser.parse_with_settings(args)

    scores = probe(
        settings,
        options.augmentations,
        options.rates,
        seeds=options.seeds,
        output=options.output,
        workers=options.workers,
    )
    rows = scores.astype(object).where(scores.notna(), None)
    print(tabulate(rows.to_dict("list"), "keys", floatfmt=("", "g", ".1%", ".1f")))
    print(f"\nWrote probe.csv, dilemma.png and hops.png to {options.output}")
