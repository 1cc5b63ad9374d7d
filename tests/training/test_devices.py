"""Choosing a device, on mocks of hosts with GPUs."""

import json
from pathlib import Path

import pytest
import torch
from helpers import books, cli, cli_error, planted, quick

from graph_reg import GraphRegError
from graph_reg.core import devices
from graph_reg.experiments import Suite, benchmark, benchmarking
from graph_reg.experiments.run import Run

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="it pretends to have a GPU")


@pytest.fixture(autouse=True)
def forgetful():
    yield
    devices._may_choose.cache_clear()


@pytest.fixture
def old_card(monkeypatch):
    """It is listed and said to be available, and every start of CUDA fails and is counted."""
    starts = []

    def start():
        starts.append(1)
        raise RuntimeError("The NVIDIA driver on your system is too old. Please update it.")

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "_lazy_init", start)
    return starts


def test_a_run_on_the_cpu_never_starts_cuda(old_card):
    cli("fit --trainer.max_epochs 3 --trainer.accelerator cpu")
    model = quick("Auto", max_epochs=2, device="cpu").fit(*books()[:2], "genre")
    model.explain("B100", *books()[:2])
    assert not old_card
    assert torch.cuda.is_available()


@pytest.mark.filterwarnings("default")
def test_auto_falls_back_on_the_cpu_with_one_line(old_card, capsys):
    cli("fit --trainer.max_epochs 3")
    (line,) = [line for line in capsys.readouterr().err.splitlines() if "GPU" in line]
    assert line.endswith("cannot use the GPU (The NVIDIA driver on your system is too old).")
    assert json.loads(next(Path().rglob("result.json")).read_text())["device"] == "cpu"


def test_a_gpu_that_is_asked_for_is_not_replaced(old_card):
    assert "too old); choose cpu" in cli_error("fit --trainer.accelerator gpu")
    for device, message in ("cuda", "too old"), ("abacus", "give auto, cpu"):
        with pytest.raises(GraphRegError, match=message):
            quick(device=device).fit(*books()[:2], "genre")


def test_results_of_a_gpu_are_stored_apart(monkeypatch):
    run = Run.from_settings({})
    on_cpu = run.key("data")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(devices, "_problem", lambda index: None)
    assert run.key("data") != on_cpu


@pytest.mark.parametrize(
    ("given", "used"), [({}, [0, 1, 2, 3]), ({"devices": 2}, [0, 1]), ({"devices": [3]}, [3])]
)
def test_a_benchmark_gives_each_gpu_one_worker(given, used, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setattr(devices, "_problem", lambda index: None)
    placed = []

    def one_job_on_each_worker(jobs, workers, *_, **__):
        return [jobs[worker](worker) for worker in range(workers)]

    monkeypatch.setattr(benchmarking, "run_jobs", one_job_on_each_worker)
    monkeypatch.setattr(
        Run, "execute", lambda run, test: placed.extend(run.trainer["devices"]) or {}
    )
    benchmark(Suite(["Supervised"], {"toy": planted()}, runs=4, settings={"trainer": given}))
    assert placed == used
