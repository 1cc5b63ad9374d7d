"""The manual's examples run."""

import re
from pathlib import Path

from helpers import planted
from torch.nn.functional import cross_entropy
from torch_geometric.data import Data
from torch_geometric.nn import GCN


def test_the_pyg_page_runs():
    page = (Path(__file__).parents[1] / "docs/pyg.md").read_text(encoding="utf-8")
    names = {"graph": planted(), "Data": Data, "cross_entropy": cross_entropy}
    names |= {"network": GCN(24, 8, 2, 3), "epochs": 2, "alpha": 1.0}
    for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(re.sub(r"max_epochs=\d+", "max_epochs=30", code), names)
    assert names["hits"].float().mean() > 0.8
    assert Path("predictor.pt2").is_file()
