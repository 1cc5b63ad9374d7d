"""graph-reg suggest and graph-reg explain."""

from pathlib import Path
from typing import Any

from graph_reg.cli.command_line import CommandLine, CommandParser
from graph_reg.core.arguments import checked_arguments
from graph_reg.core.checkpoint import SafeCheckpointIO
from graph_reg.core.errors import GraphRegError
from graph_reg.core.files import local_path
from graph_reg.core.settings import Settings, section_of
from graph_reg.core.terminal import say
from graph_reg.data import TableDataModule
from graph_reg.estimator import GraphEstimator
from graph_reg.tables.output_files import check_unanswered, write_table

_EPILOG = "Tables are given as for fit: --data.nodes nodes.csv --data.edges edges.csv"
_FILES = ("nodes", "edges", "features", "label_files")


def run(line: CommandLine, description: str) -> None:
    parser = CommandParser(line, description, _EPILOG)
    parser.add_argument("--ckpt_path", required=line.command == "explain", help="a run's best.ckpt")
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
    model = GraphEstimator.load(options.ckpt_path) if options.ckpt_path else GraphEstimator()
    table = model.suggest(count=options.count, **_data_arguments(settings, options.ckpt_path))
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
    data = _data_arguments(settings, options.ckpt_path)
    say(
        GraphEstimator.load(options.ckpt_path).explain(
            options.node, of_class=options.of_class, **data
        )
    )


def _data_arguments(settings: Settings, ckpt_path: str | None) -> dict[str, Any]:
    """Those that were typed, in their types. Files that were not stay the checkpoint's."""
    for key, value in settings.items():
        if not key.startswith("data.") and (key, value) != ("data", "TableDataModule"):
            raise GraphRegError(f"This command does not train, and takes no --{key}; remove it.")
    given = section_of(settings, "data")
    if given and ckpt_path:
        saved = SafeCheckpointIO().load_checkpoint(Path(ckpt_path))["datamodule_hyper_parameters"]
        given = {name: saved[name] for name in _FILES if name in saved} | given
    checked = checked_arguments(TableDataModule, given) if given else {}
    return {name: checked[name] for name in given}
