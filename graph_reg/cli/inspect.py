"""graph-reg inspect."""

from graph_reg.cli.options import CommandParser
from graph_reg.data.description import class_table, overview
from graph_reg.experiments.run import Run


def run(args: list[str]) -> None:
    parser = CommandParser("inspect")
    parser.add_argument("--config", help="a config with a data section; or give --data.nodes etc.")
    settings = parser.parse_with_settings(args)[1]
    data = Run.from_settings(settings).load_data()
    print(*overview(data), "", class_table(data), sep="\n")
