"""How long tables take to read, from the files to the graph, beside the least that could be done.

python benchmarks/table_reading.py
"""

import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from graph_reg import TableDataModule


def write_tables(folder: Path, rows: int) -> None:
    """`rows` weighted edges among a tenth as many nodes, with text ids and three features."""
    draw, size = np.random.default_rng(0), rows // 10
    ids = "node" + pd.Series(np.arange(size)).astype(str)
    columns = {"age": draw.random(size), "income": draw.random(size), "id": ids}
    columns |= {name: draw.choice(list("abcde"), size) for name in ("city", "topic")}
    pd.DataFrame(columns).to_csv(folder / "nodes.csv", index=False)
    ends = {end: ids.array[draw.integers(size, size=rows)] for end in ("source", "target")}
    edges = pd.DataFrame({**ends, "weight": draw.integers(1, 9, rows)})
    edges.to_csv(folder / "edges.csv", index=False)


def read_plainly(folder: Path) -> None:
    """Parse both files, and number the edges' ends. Nothing is checked, and no graph is built."""
    pyarrow.csv.read_csv(folder / "nodes.csv")
    edges = pyarrow.csv.read_csv(folder / "edges.csv")
    pa.chunked_array(edges["source"].chunks + edges["target"].chunks).dictionary_encode()


def read_fully(folder: Path) -> None:
    (folder / "nodes.csv").touch()  # Unchanged files would not be read again.
    TableDataModule(folder / "nodes.csv", folder / "edges.csv", "topic").setup()


def seconds(work: Callable, *arguments: object) -> float:
    return min(timeit.repeat(lambda: work(*arguments), number=1, repeat=3))


def main(folder: Path) -> None:
    for rows in (10**6, 10**7):
        write_tables(folder, rows)
        own, floor = seconds(read_fully, folder), seconds(read_plainly, folder)
        print(f"{rows:,} edge rows: {own:.2f} s; plain pyarrow: {floor:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
