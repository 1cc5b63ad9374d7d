"""graph-reg tune."""

import shlex

from graph_reg.cli.options import CommandParser
from graph_reg.core.settings import read_mapping
from graph_reg.experiments.tuning import tune


def run(args: list[str]) -> None:
    parser = CommandParser("tune")
    add = parser.add_argument
    add("--config", help="a config or preset to start from; or give --model and --data.name")
    add("--space", help="a YAML file of choices and ranges (default: the paper's)")
    add("--trials", type=int, default=30, help="the study's total (%(default)s)")
    add("--seeds", type=int, default=3, help="runs that a trial averages (%(default)s)")
    add("--metric", default="val_acc", help="val_acc (the default), val_loss, val_roc_auc, ...")
    add("--output", help="the config to write (default: in runs/tune)")
    add("--storage", help="a database URL (default: a SQLite file in runs/tune)")
    add("--study", help="the study's name (default: derived from the settings)")
    add("--workers", type=int, help="processes on this host (default: one for each GPU, or 1)")
    options, settings = parser.parse_with_settings(args)

    passed = ("trials", "seeds", "metric", "output", "storage", "study", "workers")
    space = read_mapping(options.space) if options.space else None
    tuned = tune(settings, space, **{name: getattr(options, name) for name in passed})
    print(f"Best {options.metric}: {tuned.score:.4f}")
    for key, value in tuned.values.items():
        print(f"  {key}: {value}")
    print(f"Train with it: graph-reg fit --config {shlex.quote(str(tuned.config))}")
