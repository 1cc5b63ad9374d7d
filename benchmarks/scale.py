"""Mini-batch training on a generated graph with planted classes, at two sizes.

    python benchmarks/scale.py [--nodes 200000 2000000]

A graph has 10 undirected edges and 100 memory-mapped features for each node, 10 classes, and 200
training labels. Each run has a process of its own, whose peak memory includes loading. Linux only.
"""

import argparse
import multiprocessing
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from lightning import Callback, LightningModule, Trainer, seed_everything
from speed import peak_resident_megabytes
from tabulate import tabulate
from torch_geometric.data import Data

from graph_reg import NASA, GraphDataModule, SMixup
from graph_reg.methods.training import quiet_libraries

CLASSES, FEATURES, EDGES_PER_NODE, HOMOPHILY, SIGNAL = 10, 100, 10, 0.7, 0.15


def write_graph(folder: Path, size: int) -> None:
    """Node i has class i mod 10. Its features are a faint class centre under unit noise."""
    draw = np.random.default_rng(0)
    centres = SIGNAL * draw.standard_normal((CLASSES, FEATURES), np.float32)
    x = draw.standard_normal((size // CLASSES, CLASSES, FEATURES), np.float32) + centres
    np.save(folder / "x.npy", x.reshape(size, FEATURES))
    sources, targets = draw.integers(size, size=(2, EDGES_PER_NODE * size), dtype=np.int32)
    alike = draw.random(len(sources)) < HOMOPHILY
    targets[alike] += sources[alike] % CLASSES - targets[alike] % CLASSES
    np.save(folder / "edges.npy", np.hstack([[sources, targets], [targets, sources]]))


class EpochTimes(Callback):
    def __init__(self) -> None:
        self.ends: list[float] = []

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.ends.append(time.perf_counter())


def measure(
    folder: Path, method: type, batch_size: int | None, epochs: int, device: str
) -> dict[str, str]:
    """One epoch of warm-up, then timed epochs with the regularizer at full weight."""
    x = np.load(folder / "x.npy", mmap_mode="r")
    edge_index = torch.from_numpy(np.load(folder / "edges.npy"))
    graph = Data(x=x, edge_index=edge_index, y=torch.arange(len(x)) % CLASSES)
    data, times = GraphDataModule(dataset=graph, batch_size=batch_size), EpochTimes()
    with quiet_libraries():
        seed_everything(0)
        model = method(warmup_epochs=1, ramp_epochs=0)
        trainer = Trainer(
            accelerator=device,
            devices=1,
            max_epochs=epochs,
            callbacks=times,
            logger=False,
            default_root_dir=folder,
            enable_progress_bar=False,
            enable_model_summary=False,
            num_sanity_val_steps=0,
        )
        trainer.fit(model, data)
        (scores,) = trainer.test(model, data, verbose=False)
    return {
        "Nodes": f"{len(x):,}",
        "Method": method.__name__,
        "Seconds an epoch": f"{np.median(np.diff(times.ends)):.2f}",
        "Peak MB": f"{peak_resident_megabytes():,}",
        "Test accuracy": f"{scores['test/acc']:.1%}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", nargs="+", type=int, default=[200_000, 2_000_000])
    parser.add_argument("--batch_size", type=int, default=20_000, help="0 for the whole graph")
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    options = parser.parse_args()
    rows = []
    for size in options.nodes:
        with tempfile.TemporaryDirectory() as scratch:
            write_graph(Path(scratch), size)
            jobs = [
                (Path(scratch), m, options.batch_size or None, options.epochs, options.device)
                for m in (NASA, SMixup)
            ]
            with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
                rows += pool.starmap(measure, jobs, 1)
    print(tabulate(rows, "keys", "github", disable_numparse=True))


if __name__ == "__main__":
    main()
