"""The `graph-reg` command: parsing and printing only."""

import argparse
import io
import signal
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

from graph_reg.cli.command_line import CommandLine
from graph_reg.cli.usage import usage
from graph_reg.core.errors import GraphRegError
from graph_reg.core.import_paths import import_quickly
from graph_reg.core.terminal import printable

# Each command's module and purpose. Modules load on demand, so that --help answers at once.
COMMANDS = {
    "fit": ("train", "Train a method, then test its best epoch."),
    "validate": ("train", "Score a checkpoint on its validation nodes."),
    "test": ("train", "Score a checkpoint on its test nodes."),
    "predict": ("train", "Write a checkpoint's prediction for every node."),
    "inspect": ("inspect", "Show how the input is read: columns, counts and classes."),
    "suggest": ("labelling", "Write the nodes that are most worth labelling."),
    "explain": ("labelling", "Say why a node gets its class."),
    "benchmark": ("experiments", "Compare methods over graphs, splits and seeds."),
    "tune": ("experiments", "Search for settings on validation scores."),
    "probe": ("experiments", "Score augmentations by consistency and diversity."),
}


def main(args: Sequence[str] | None = None) -> None:
    """Run a command line; by default the process's own."""
    args = list(sys.argv[1:] if args is None else args)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):  # The locale may lack a user's letters, or α.
            stream.reconfigure(errors="backslashreplace")
    parser = argparse.ArgumentParser(
        prog="graph-reg",
        description="Regularize graph neural networks for node classification with few labels.",
        epilog="Try: graph-reg fit --config nasa/cora. Each command has its own --help.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (_, purpose) in COMMANDS.items():
        commands.add_parser(name, help=purpose)
    parser.parse_args(args[:1] or ["--help"])

    # A console script, unlike `python train.py`, would not find the user's own modules.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            _run(CommandLine.read(args))
    except (GraphRegError, OSError) as error:
        sys.exit(f"graph-reg: error: {' '.join(printable(error).split())}")
    except (KeyboardInterrupt, SystemExit) as stop:
        # Lightning turns Ctrl-C into an exit with 1.
        if isinstance(stop, KeyboardInterrupt) or isinstance(stop.__context__, KeyboardInterrupt):
            sys.exit(128 + signal.SIGINT)
        raise


def _run(line: CommandLine) -> None:
    name, purpose = COMMANDS[line.command]
    if name == "train" and any(flag.name in ("-h", "--help") for flag in line.flags):
        print(usage(line.command, purpose))
        sys.exit()
    if line.command != "predict" or not _module("predict").predict_without_trainer(line):
        _module(name).run(line, purpose)


def _module(name: str) -> ModuleType:
    return import_quickly(f"graph_reg.cli.{name}")


def _show_warning(message: Warning | str, *place: Any, **more: Any) -> None:
    print(f"graph-reg: warning: {printable(message)}", file=sys.stderr)
