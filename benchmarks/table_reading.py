"""How long tables take to read, from the files to the graph, at two sizes.

python benchmarks/table_reading.py
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from graph_reg import TableDataModule


def seconds_to_read(folder: Path, rows: int) -> float:
    """For `rows` weighted edges among a tenth as many nodes, with text ids and three features."""
    draw, size = np.random.default_rng(0), rows // 10
    ids = "node" + pd.Series(np.arange(size)).astype(str)
    columns = {"age": draw.random(size), "income": draw.random(size), "id": ids}
    columns |= {name: draw.choice(list("abcde"), size) for name in ("city", "topic")}
    pd.DataFrame(columns).to_csv(folder / "nodes.csv", index=False)
    ends = {end: ids.array[draw.integers(size, size=rows)] for end in ("source", "target")}
    edges = pd.DataFrame({**ends, "weight": draw.integers(1, 9, rows)})
    edges.to_csv(folder / "edges.csv", index=False)
    start = time.perf_counter()
    TableDataModule(folder / "nodes.csv", folder / "edges.csv", "topic").setup()
    return time.perf_counter() - start


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for edge_rows in (10**6, 10**7):
            print(f"{edge_rows:,} edge rows: {seconds_to_read(Path(scratch), edge_rows):.1f} s")
