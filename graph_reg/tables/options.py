"""What the user has said about the tables."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from graph_reg.core.errors import GraphRegError, check_choice, check_range

Column = str | int
"""A column's name, or its position: 1 is the first, and -1 the last."""
TASKS = ("classes", "tags", "number")
ALL_TASKS = (*TASKS, "ranking")
"""Labels of just one class ask for the last."""
SPLIT_SETTINGS = ("split_seed", "val_fraction", "test_fraction", "train_per_class", "val_per_class")


class Sources(NamedTuple):
    """The user's files, or the objects that stand for them."""

    nodes: Any
    edges: Any = None
    features: Any = None
    label_files: Any = None


@dataclass
class Options:
    """How tables are read and split.

    Args:
        label: The column to predict. Blank cells are unlabelled nodes.
        task: What the labels are: classes, tags or number. By default it is worked out.
        id: The column of node ids, if its name is not a usual one.
        source: The column in which edges start, if its name is not a usual one.
        target: The column in which edges end, likewise.
        weight: The column of edge weights, likewise.
        weighted: Whether the weights weigh the messages.
        directed: Whether messages go only from source to target. By default, if the input says so.
        kinds: The kind of node in a column of the edges, as in `{reader_id: reader}`.
        unlisted_nodes: What to do about nodes that only edges name: add, drop or refuse.
        split: A column of train, val and test. By default, masks such as train_mask, or else the
            labelled nodes are split at random.
        time: A column of dates or numbers, whose latest labels are held out. Auto looks for one.
        group: A column whose groups are held out whole. Auto looks for one.
        val_fraction: The share of each class's labels that chooses the epoch and calibrates.
            With 0, the last epoch is kept.
        test_fraction: The share that is held out to measure accuracy. It may be 0.
        train_per_class: Train on at most so many labels of each class, and test on more.
        val_per_class: With train_per_class, validate on at most so many of each class.
        split_seed: Alone decides the random split.
        ignore: Columns of nodes or edges that are not features.
        numeric: Columns to read as numbers, whatever they look like.
        categorical: Columns to read as categories.
        text: Columns to read as free text.
        keep_leaks: Whether to keep the columns, words and edges that may give the label away.
        unlabelled: Further labels that mean what a blank does, such as NA. With [], none does.
        text_model: A sentence-transformers model, by name or folder, that embeds the text columns.
        node_type: The column of node types, if its name is not a usual one.
        edge_type: The column of edge types, likewise.
        edge_summaries: Whether each node gets features that summarise its edges.
        structure: Whether to embed the graph as features. By default, if there are no others.
        neighbors: How many nearest neighbours to join, if there is no edge list.
        node_header: Whether the node table has a header. By default it is worked out.
        edge_header: The same for the edge list.
        separator: What separates cells. By default it is worked out.
        decimal: The decimal mark, . or a comma. By default it is worked out.
        encoding: The encoding of text files.
    """

    label: Column | None = None
    task: str | None = None
    id: Column | None = None
    source: Column | None = None
    target: Column | None = None
    weight: Column | None = None
    weighted: bool = True
    directed: bool | None = None
    kinds: dict[str, str] | None = None
    unlisted_nodes: str | None = None
    split: Column | None = None
    time: Column | None = None
    group: Column | None = None
    val_fraction: float = 0.2
    test_fraction: float = 0.2
    train_per_class: int | None = None
    val_per_class: int = 30
    split_seed: int = 0
    ignore: list[Column] | str | None = None
    numeric: list[Column] | str | None = None
    categorical: list[Column] | str | None = None
    text: list[Column] | str | None = None
    keep_leaks: bool = False
    unlabelled: list[Column] | str | None = None
    text_model: str | None = None
    node_type: Column | None = None
    edge_type: Column | None = None
    edge_summaries: bool = True
    structure: bool | None = None
    neighbors: int = 10
    node_header: bool | None = None
    edge_header: bool | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8-sig"

    def __post_init__(self) -> None:
        check_range("val_fraction", self.val_fraction, 0, 1, ends="[)")
        check_range("test_fraction", self.test_fraction, 0, 1 - self.val_fraction, ends="[)")
        if self.train_per_class is not None:
            check_range("train_per_class", self.train_per_class, 1)
            for name in "split", "time", "group":
                if getattr(self, name) is not None:
                    raise GraphRegError(
                        f"A {name} column leaves no room for train_per_class; drop one."
                    )
        check_range("val_per_class", self.val_per_class, 0)
        check_range("split_seed", self.split_seed, 0, 2**32 - 1)
        check_range("neighbors", self.neighbors, 1)
        if not isinstance(self.kinds, dict | None):
            raise GraphRegError("kinds maps columns to kinds; write it as {reader_id: reader}.")
        check_choice("task", self.task or "classes", TASKS)
        check_choice("unlisted_nodes", self.unlisted_nodes or "add", ("add", "drop", "refuse"))
        check_choice("decimal", self.decimal or ".", (".", ","))
        if len(self.delimiter or ",") != 1:
            raise GraphRegError(f"separator is {self.separator!r}; give a character, tab or space.")

    @property
    def delimiter(self) -> str | None:
        return {"tab": "\t", r"\t": "\t", "space": " "}.get(self.separator or "", self.separator)


@dataclass
class TableSettings(Options):
    """Those of `TableDataModule`, as a command without a Trainer takes them."""

    nodes: list[str] | str | None = None
    edges: list[str] | str | None = None
    features: str | None = None
    label_files: list[str] | str | None = None
    batch_size: int | None = None


def as_list(value: Any) -> list[Any]:
    """A setting that takes one value or several, as several."""
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]
