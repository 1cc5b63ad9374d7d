"""graph-reg inspect. For tables it imports no torch, and so answers at once."""

from graph_reg.cli.command_line import CommandLine, CommandParser
from graph_reg.core.arguments import checked_arguments
from graph_reg.core.settings import Settings, section_of
from graph_reg.core.terminal import say
from graph_reg.tables.assembly import STRUCTURAL_FEATURES, read_tables
from graph_reg.tables.description import label_table, overview
from graph_reg.tables.options import Sources, TableSettings
from graph_reg.tables.splits import default_shares, draw_parts

_AUTO = ("Auto", "graph_reg.Auto", "graph_reg.methods.Auto")


def run(line: CommandLine, description: str) -> None:
    parser = CommandParser(line, description)
    parser.add_argument("--config", help="a config with a data section; or give --data.nodes etc.")
    settings = parser.parse()[1]
    source = settings.get("data", "TableDataModule").removeprefix("graph_reg.")
    is_table = "data.nodes" in settings and source == "TableDataModule"
    say(*(_of_tables if is_table else _of_data_module)(settings))


def _of_tables(settings: Settings) -> list[str]:
    # The split is that of `fit`. To look up another model's class would import torch.
    shares = default_shares(cross_validates=settings.get("model", "Auto") in _AUTO)
    given = TableSettings(**checked_arguments(TableSettings, shares | section_of(settings, "data")))
    sources = Sources(given.nodes, given.edges, given.features, given.label_files)
    read = read_tables(sources, given, may_lack_labels=given.label is None)
    names, parts = read.schema.class_names, read.labels  # Without labels, no node has a part.
    if has_labels := (read.labels >= 0).any():
        how = given, given.split_seed, read.provenance.stated
        parts = draw_parts(read.labels, read.parts, read.ids.hashes, *how)
    width = sum(block.shape[1] for block in read.blocks.values() if block.ndim == 2)
    features = f"{width + STRUCTURAL_FEATURES if read.schema.has_structure else width:,}"
    features = f"text embeddings and {features} other" if given.text_model else features
    counts = overview(read.adjacency, features, names, read.labels, read.values, parts)
    classes = ["", label_table(names, read.labels, read.values, parts)] if has_labels else []
    return [*read.report, *counts, *classes]


def _of_data_module(settings: Settings) -> list[str]:
    from graph_reg.experiments.run import Run

    data = Run.from_settings(settings).load_data()
    return [
        *data.overview(),
        "",
        label_table(*data.described_labels),
    ]
