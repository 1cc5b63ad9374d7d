import os
from pathlib import Path

import pytest
import torch

from graph_reg.data import module

# Tiny graphs gain nothing from threads.
torch.set_num_threads(1)
# Text models stay where they were downloaded, though each test has a cache of its own.
os.environ.setdefault("HF_HOME", str(Path("~/.cache/huggingface").expanduser()))


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Every test runs in its own folder, with its own cache and a fixed seed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    torch.manual_seed(0)


@pytest.fixture
def real_data():
    if not os.environ.get("GRAPH_REG_DATA"):
        pytest.skip("GRAPH_REG_DATA does not point at the benchmarks' raw files")
    yield os.environ["GRAPH_REG_DATA"]
    module._prepare_named.cache_clear()
