"""The `graph-reg` command: parsing and printing only."""

import argparse
import gc
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from graph_reg.errors import GraphRegError

# Each command's module and purpose. Modules load on demand, so that --help answers at once.
COMMANDS = {
    "fit": ("train", "Train a method, then test its best epoch."),
    "validate": ("train", "Score a checkpoint on its validation nodes."),
    "test": ("train", "Score a checkpoint on its test nodes."),
    "predict": ("train", "Write a checkpoint's prediction for every node."),
    "inspect": ("inspect", "Show how the input is read: columns, counts and classes."),
    "benchmark": ("benchmark", "Compare methods over graphs, splits and seeds."),
    "tune": ("tune", "Search for settings on validation scores."),
    "probe": ("probe", "Score augmentations by consistency and diversity."),
}


def main(args: Sequence[str] | None = None) -> None:
    """Run a command line; by default the process's own."""
    args = list(sys.argv[1:] if args is None else args)
    parser = argparse.ArgumentParser(
        prog="graph-reg",
        description="Regularize graph neural networks for node classification with few labels.",
        epilog="Try: graph-reg fit --config nasa/cora. Each command has its own --help.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (_, purpose) in COMMANDS.items():
        commands.add_parser(name, help=purpose)
    command = parser.parse_args(args[:1] or ["--help"]).command

    # A console script, unlike `python train.py`, would not find the user's own modules.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    gc.disable()  # Collecting while torch's million objects are created costs seconds.
    try:
        module = import_module(f"graph_reg.cli.{COMMANDS[command][0]}")
    finally:
        gc.freeze()
        gc.enable()
    try:
        module.run(args)
    except (GraphRegError, OSError) as error:
        sys.exit(f"graph-reg: error: {' '.join(str(error).split())}")
    except KeyboardInterrupt:
        sys.exit(130)
