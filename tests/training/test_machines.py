"""SLURM, Apple silicon, memory limits, locales and signals, on mocks and on real processes."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from helpers import BARE, METHODS, Killed, cli, cli_error, fit
from lightning import Callback
from lightning.pytorch.accelerators import MPSAccelerator
from lightning.pytorch.trainer.connectors import signal_connector
from torch.utils._python_dispatch import TorchDispatchMode

from graph_reg import NASA, Auto, GraphRegError, Supervised
from graph_reg.callbacks.keeper import run_of
from graph_reg.core import memory
from graph_reg.ensemble.propagation import Propagation
from graph_reg.experiments.parallel import run_jobs
from graph_reg.graph import HOST

SIGNALS = """
import os, signal
from lightning import Callback

class Send(Callback):
    def __init__(self, name: str, hook: str = "on_train_epoch_start"):
        def send(trainer, module):
            if trainer.current_epoch >= 3:
                os.kill(os.getpid(), getattr(signal, name))
        setattr(self, hook, send)
"""
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def result(run):
    return json.loads(Path(run, "result.json").read_text(encoding="utf-8"))


@pytest.fixture
def slurm(monkeypatch):
    monkeypatch.setattr(signal_connector, "call", lambda command: 0)  # scontrol
    for name, value in ("NTASKS", 1), ("JOB_ID", 7), ("JOB_NAME", "job"), ("PROCID", 0):
        monkeypatch.setenv(f"SLURM_{name}", str(value))


class Requeue(Callback):
    """What SLURM does to a job's first attempt."""

    def on_train_batch_start(self, trainer, *_):
        if trainer.current_epoch == 3 and not Path("requeued").exists():
            Path("requeued").touch()
            os.kill(os.getpid(), signal.SIGUSR1)
            raise Killed


@posix_only
def test_a_requeued_run_resumes_and_leaves_nothing_for_the_next_stage(slurm):
    settings = {"logger": False, "callbacks": [Requeue()]}
    with pytest.raises(Killed):
        fit(NASA, epochs=20, trainer=settings)
    for other in {"method": Supervised}, {"method": NASA, "seed": 1}:
        with pytest.raises(GraphRegError, match=r"hpc_ckpt_1\.ckpt, which is not this run's"):
            fit(**other, epochs=20)
    trainer = fit(NASA, epochs=20, trainer=settings)
    trainer.test(trainer.model, trainer.datamodule, verbose=False)
    assert {"resumed", "test_acc"} <= run_of(trainer).result.keys()
    assert "resumed" not in run_of(fit(NASA, epochs=20)).result


@posix_only
def test_commands_that_share_a_folder_see_only_their_own_requeue(slurm):
    Path("requeue.py").write_text(
        "import os, signal, pathlib, lightning, helpers\n"
        "class Requeue(lightning.Callback):\n"
        "    def on_train_batch_start(self, trainer, *_):\n"
        "        if trainer.current_epoch == 3 and not trainer.ckpt_path:\n"
        "            os.kill(os.getpid(), signal.SIGUSR1)\n"
        "            raise helpers.Killed\n"
    )
    plain = "fit --trainer.max_epochs 12 --trainer.logger false"
    with pytest.raises(Killed):
        cli(f"{plain} --trainer.callbacks+=requeue.Requeue")
    cli(plain)
    cli(f"{plain} --trainer.callbacks+=requeue.Requeue")
    unbroken, resumed = result("runs/version_0"), result("runs/version_1")
    assert ("resumed" in unbroken, "resumed" in resumed) == (False, True)
    assert resumed["test_loss"] == unbroken["test_loss"]


def test_ntasks_means_cores_to_a_run_of_one_process(slurm, monkeypatch):
    monkeypatch.setenv("SLURM_NTASKS", "8")
    cli("fit --trainer.max_epochs 3 --trainer.logger false")
    assert result("runs")["epochs"] == 3
    cli("benchmark --methods Supervised --runs 1 --trainer.max_epochs 2 --workers 1")
    assert "--ntasks-per-node" in cli_error("fit --trainer.devices 2 --data.batch_size 500")


def test_apple_s_gpu_is_never_picked(monkeypatch):
    monkeypatch.setattr(MPSAccelerator, "is_available", staticmethod(lambda: True))
    cli("fit --model SMixup --trainer.max_epochs 3 --trainer.logger false")
    assert result("runs")["epochs"] == 3
    cli("benchmark --methods SMixup --runs 1 --trainer.max_epochs 3 --workers 1")


@pytest.mark.parametrize("name", [name for name in METHODS if name != "GAugO"])
def test_no_step_needs_float64(name):
    class Watch(TorchDispatchMode, Callback):
        def __torch_dispatch__(self, function, types, args=(), kwargs=None):
            output = function(*args, **kwargs or {})
            kinds.add(getattr(output, "dtype", None))
            return output

        def on_train_batch_start(self, *_):
            self.__enter__()

        def on_train_batch_end(self, *_):
            self.__exit__(None, None, None)

    kinds = set()
    fit(METHODS[name], epochs=4, trainer=BARE | {"callbacks": [Watch()]})
    assert torch.float64 not in kinds


def test_jobs_that_overlap_have_different_workers():
    def meet(worker):
        Path(folder, str(worker)).touch()
        deadline = time.monotonic() + 60
        while len(list(Path(folder).glob("[0-9]"))) < 2 and time.monotonic() < deadline:
            time.sleep(0.01)
        return worker

    folder = str(Path.cwd())
    assert sorted(run_jobs([meet, meet], 2, "test", "job")) == [0, 1]


def test_devices_are_not_dropped_on_a_cpu():
    assert "--workers" in cli_error("benchmark --trainer.devices 2 --trainer.accelerator cpu")


@posix_only
@pytest.mark.parametrize(
    ("name", "hook", "status"),
    [
        ("SIGTERM", "on_train_epoch_start", 143),
        ("SIGTERM", "on_test_start", 143),
        ("SIGINT", "on_train_epoch_start", 130),
    ],
)
def test_a_signal_shows_in_the_exit_status(name, hook, status):
    Path("signals.py").write_text(SIGNALS)
    send = f"--trainer.callbacks+=signals.Send --trainer.callbacks.name {name}"
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(SystemExit) as stop:
            cli(f"fit --trainer.max_epochs 9 {send} --trainer.callbacks.hook {hook}")
    finally:
        signal.signal(signal.SIGINT, handler)
    assert stop.value.code == status


@posix_only
def test_sigterm_ends_auto_in_the_midst_of_a_member():
    class Signalled(Propagation):
        def fit(self, task, labels):
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(5)
            raise AssertionError("The member went on.")

    handler = signal.getsignal(signal.SIGTERM)
    with pytest.raises(SystemExit) as stop:
        fit(Auto, members=[Signalled])
    assert (stop.value.code, signal.getsignal(signal.SIGTERM)) == (143, handler)


@pytest.mark.parametrize(
    ("membership", "folder", "names"),
    [
        ("0::/slurm/job/step", "slurm/job", "max current inactive_file"),
        ("0::/elsewhere", "", "max current inactive_file"),  # As a container sees its own group.
        (
            "3:cpu:/\n4:memory:/slurm/job/step\n0::/",
            "memory/slurm/job",
            "limit_in_bytes usage_in_bytes total_inactive_file",
        ),
    ],
)
def test_the_limit_of_a_control_group_bounds_the_free_memory(
    membership, folder, names, monkeypatch
):
    monkeypatch.setattr(memory, "_MEMBERSHIPS", Path("cgroup"))
    monkeypatch.setattr(memory, "_GROUPS", Path("groups"))
    Path("cgroup").write_text(membership)
    assert memory.free_bytes(HOST) > 10**6
    (limit, use, cache), group = names.split(), Path("groups", folder)
    (group / "step").mkdir(parents=True)
    (group / "step" / f"memory.{limit}").write_text("max\n")
    for name, text in (limit, "9000\n"), (use, "5000\n"), ("stat", f"anon 1\n{cache} 700\n"):
        (group / f"memory.{name}").write_text(text)
    assert memory.free_bytes(HOST) == 4700


def test_a_locale_without_utf_8_garbles_nothing():
    rows = "".join(f"{n % 2 + n / 50},{'猫犬'[n % 2]}\n" for n in range(30))
    Path("nodes.csv").write_text(f"größe,種類😀\n{rows}", encoding="utf-8")
    config = "model: NASA\ndata: {nodes: nodes.csv, label: 種類😀}\ntrainer: {max_epochs: 3}  # α\n"
    Path("own.yaml").write_text(config, encoding="utf-8")
    narrow = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    commands = [
        "fit --config own.yaml",
        "fit --config runs/NASA-nodes/version_0/config.yaml",
        "predict --ckpt_path runs/NASA-nodes/version_1/checkpoints/best.ckpt",
        "inspect --config own.yaml",
        "fit --model.help NASA",
    ]
    code = f"from graph_reg.cli import main\nfor each in {commands}: main(each.split())"
    environment = os.environ | narrow | {"PYTHONIOENCODING": "cp1252"}
    output = subprocess.check_output([sys.executable, "-c", code], env=environment)
    assert "größe" in output.decode("cp1252")
    assert "--model.alpha" in output.decode("cp1252").replace(".init_args", "")
    assert result("runs/NASA-nodes/version_1")["data"]["label"] == "種類😀"
    assert "猫" in Path("predictions.csv").read_text(encoding="utf-8")
