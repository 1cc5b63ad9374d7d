"""Time and peak memory of an epoch, for graph_reg's methods and for the references.

    python benchmarks/speed.py [GRAPH ...]

graph_reg runs through a stock Trainer, with TensorBoard, checkpoints and the progress bar on.
Contenders take turns, in several rounds, so that a busy spell of the machine hits them alike; each
figure is the median of the rounds' mean epochs. Memory is measured in a process of its own.
"""

import argparse
import io
import logging
import multiprocessing
import statistics
import tempfile
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import torch
from lightning import Callback, LightningModule, Trainer
from references import HIDDEN, expert_pyg, floor, stock_pyg
from tabulate import tabulate

from graph_reg import NASA, GraphDataModule, SMixup, Supervised

GRAPHS = ["Cora", "CiteSeer", "PubMed", "Photo", "Computers", "CS", "Physics"]
REFERENCES = {"Stock PyG": stock_pyg, "Expert PyG": expert_pyg, "Floor": floor}
METHODS = {
    "Supervised": lambda: Supervised(hidden_channels=HIDDEN),
    "NASA": lambda: NASA(hidden_channels=HIDDEN, warmup_epochs=0),
    "SMixup": lambda: SMixup(hidden_channels=HIDDEN, warmup_epochs=0),
}
UNTIMED_EPOCHS = 2
logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)


class Stopwatch(Callback):
    """Stops a fit after some seconds of timed epochs."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.starts: list[float] = []

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        if trainer.current_epoch >= UNTIMED_EPOCHS:
            self.starts.append(time.perf_counter())
            trainer.should_stop = self.starts[-1] - self.starts[0] > self.seconds


def epoch_seconds(contender: str, data: GraphDataModule, seconds: float, device: str) -> float:
    """The mean time of an epoch, over at least `seconds`."""
    if contender in REFERENCES:
        epoch = REFERENCES[contender](data, torch.device(device))
        epoch()
        starts = [time.perf_counter()]
        while starts[-1] - starts[0] <= seconds:
            epoch()
            starts.append(time.perf_counter())
    else:
        stopwatch = Stopwatch(seconds)
        with (
            tempfile.TemporaryDirectory() as root,
            redirect_stderr(io.StringIO()),
            redirect_stdout(io.StringIO()),
        ):
            trainer = Trainer(
                accelerator=device,
                devices=1,
                max_epochs=-1,
                default_root_dir=root,
                callbacks=stopwatch,
                enable_model_summary=False,
            )
            trainer.fit(METHODS[contender](), data)
        starts = stopwatch.starts
    return (starts[-1] - starts[0]) / (len(starts) - 1)


def loaded(graph: str) -> GraphDataModule:
    data = GraphDataModule(graph)
    data.setup()
    return data


def peak_megabytes(contender: str, graph: str) -> int:
    """What loading and training add to the process's peak."""
    before = peak_resident_megabytes()
    epoch_seconds(contender, loaded(graph), 0.0, "cpu")
    return peak_resident_megabytes() - before


def peak_resident_megabytes() -> int:
    """This process's peak, imports and loading included. Linux only."""
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return int(status["VmHWM"].split()[0]) * 1024 // 10**6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graphs", nargs="*", default=GRAPHS)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=2.1, help="for each contender and round")
    parser.add_argument("--memory", action="store_true", help="measure peak memory, not time")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--contenders", nargs="+", default=[*REFERENCES, *METHODS])
    options = parser.parse_args()

    columns: dict[str, list[str]] = {"": options.contenders}
    for graph in options.graphs:
        if options.memory:
            context = multiprocessing.get_context("forkserver")
            context.set_forkserver_preload(["graph_reg.methods"])
            with context.Pool(1, maxtasksperchild=1) as pool:
                jobs = [(contender, graph) for contender in options.contenders]
                columns[graph] = [f"{peak:,}" for peak in pool.starmap(peak_megabytes, jobs, 1)]
            continue
        data = loaded(graph)
        rounds = [
            [
                epoch_seconds(contender, data, options.seconds, options.device)
                for contender in options.contenders
            ]
            for _ in range(options.rounds)
        ]
        times = [statistics.median(column) for column in zip(*rounds, strict=True)]
        columns[graph] = [f"{t * 1000:,.1f} ({times[0] / t:.1f}×)" for t in times]
    unit = "Milliseconds an epoch (speed-up over the first row)"
    if options.memory:
        unit = f"Peak MB beyond the {peak_resident_megabytes()} that the imports take"
    place = f"{torch.get_num_threads()} threads"
    if options.device == "cuda":
        place = torch.cuda.get_device_name()
    print(f"{unit}; torch {torch.__version__}, {place}\n")
    print(tabulate(columns, headers="keys", tablefmt="github", disable_numparse=True))


if __name__ == "__main__":
    main()
