"""graph-reg suggest and graph-reg explain."""

import argparse
from typing import Any

from graph_reg.cli.command_line import CommandLine, CommandParser
from graph_reg.cli.predict import stored_on_tables
from graph_reg.core.arguments import checked_arguments
from graph_reg.core.checkpoint import header, read_checkpoint
from graph_reg.core.devices import usable_device
from graph_reg.core.errors import GraphRegError
from graph_reg.core.files import local_path
from graph_reg.core.import_paths import import_quickly
from graph_reg.core.settings import Settings, section_of
from graph_reg.core.terminal import say
from graph_reg.data.table_data import TableData
from graph_reg.insight.explanation import explain
from graph_reg.insight.fitted import FittedModel
from graph_reg.insight.suggestion import suggestions
from graph_reg.tables.options import TableSettings
from graph_reg.tables.output_files import check_unanswered, write_table

_EPILOG = "Tables are given as for fit: --data.nodes nodes.csv --data.edges edges.csv"
_FILES = ("nodes", "edges", "features", "label_files")


def run(line: CommandLine, description: str) -> None:
    parser = CommandParser(line, description, _EPILOG)
    parser.add_argument("--ckpt_path", required=line.command == "explain", help="a run's best.ckpt")
    parser.add_argument("--device", help="where a network runs: cpu (the default), cuda or cuda:1")
    (_suggest if line.command == "suggest" else _explain)(parser)


def _suggest(parser: CommandParser) -> None:
    add = parser.add_argument
    add("--count", type=int, default=20, help="how many nodes (%(default)s)")
    add("--output", default="to_label.csv", help="a .csv or an .xlsx file (%(default)s)")
    options, settings = parser.parse()
    path = local_path(options.output, "--output")
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise GraphRegError(f"Cannot write {path}; name a .csv or an .xlsx file.")
    if not options.ckpt_path and "data.nodes" not in settings:
        raise GraphRegError("suggest needs a graph; give --data.nodes, or --ckpt_path.")
    if options.ckpt_path:
        model, seed = _fitted(options, settings)
        table = suggestions(model.data, options.count, model.target.doubts(model.logits), seed)
    elif options.device:
        raise GraphRegError("Without a model, nothing runs on a device; leave --device out.")
    else:
        data = TableData(**checked_arguments(TableSettings, _of_data(settings)))
        data.load_unsplit()
        table = suggestions(data, options.count)
    check_unanswered(path, list(table.columns))
    notes = write_table(path, table, "\ufeff")  # The mark tells a spreadsheet that it is UTF-8.
    say(
        f"Wrote {len(table):,} nodes to {path}. Fill in its column {table.columns[-1]}, and give "
        "it to fit in --data.label_files.",
        *notes,
    )


def _explain(parser: CommandParser) -> None:
    parser.add_argument("--node", required=True, help="the node's id")
    parser.add_argument(
        "--class", dest="of_class", help="explain this class or tag, not the likeliest"
    )
    options, settings = parser.parse()
    say(explain(_fitted(options, settings)[0], options.node, options.of_class))


def _fitted(options: argparse.Namespace, settings: Settings) -> tuple[FittedModel, int]:
    """The checkpoint's model on its files, or on those that were typed; and its seed."""
    given, checkpoint = _of_data(settings), read_checkpoint(options.ckpt_path)
    device, seed = usable_device(options.device or "cpu"), header(checkpoint)["seed"]
    if model := stored_on_tables(checkpoint, given, device):
        return model, seed
    estimator = import_quickly("graph_reg.estimator").GraphEstimator.load(options.ckpt_path)
    if given:
        saved = checkpoint["datamodule_hyper_parameters"]
        given = {name: saved[name] for name in _FILES if name in saved} | given
        given = {n: v for n, v in checked_arguments(TableSettings, given).items() if n in given}
    tables = given.pop("nodes", None), given.pop("edges", None)
    return estimator.set_params(device=str(device)).applied_to(*tables, given), seed


def _of_data(settings: Settings) -> dict[str, Any]:
    for key, value in settings.items():
        if not key.startswith("data.") and (key, value) != ("data", "TableDataModule"):
            raise GraphRegError(f"This command does not train, and takes no --{key}; remove it.")
    return section_of(settings, "data")
