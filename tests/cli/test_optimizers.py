import json
from pathlib import Path

import pytest
import torch
from helpers import cli, cli_error

PLAIN = "--trainer.max_epochs 6 --trainer.logger false"
SGD = "--optimizer SGD --optimizer.lr 0.4 --optimizer.momentum 0.9"
HALVING = "--lr_scheduler StepLR --lr_scheduler.step_size 2 --lr_scheduler.gamma 0.5"


def group(run="runs"):
    return torch.load(f"{run}/checkpoints/last.ckpt")["optimizer_states"][0]["param_groups"][0]


def result(run="runs"):
    return json.loads(Path(run, "result.json").read_text())


@pytest.mark.parametrize("method", ["NASA", "SMixup", "GMNN"])
def test_an_optimizer_and_a_scheduler_are_used_and_reported(method):
    cli(f"fit --model {method} {SGD} {HALVING} {PLAIN}")
    assert (group()["lr"], group()["momentum"], group()["weight_decay"]) == (0.05, 0.9, 0)
    assert (result()["model"]["lr"], result()["model"]["weight_decay"]) == (0.4, 0)
    assert result()["optimizer"]["class_path"].endswith("SGD")


def test_a_scheduler_alone_steps_the_method_s_own_optimizer():
    plateau = {"monitor": "val/acc", "mode": "max", "patience": 1, "threshold": 100}
    options = " ".join(f"--lr_scheduler.{name} {value}" for name, value in plateau.items())
    cli(f"fit --model SMixup --lr_scheduler ReduceLROnPlateau {options} {PLAIN}")
    assert (group()["lr"], group()["weight_decay"]) == pytest.approx((1e-4, 2e-3))


def test_a_run_resumes_with_its_optimizer_and_no_other():
    cli(f"fit {SGD} {HALVING} {PLAIN}")
    resume = f"fit --ckpt_path runs/checkpoints/last.ckpt {PLAIN} --trainer.max_epochs 8"
    cli(resume)
    assert group("runs/version_0")["lr"] == 0.025
    assert "another optimizer" in cli_error(f"{resume} --optimizer.momentum 0.5")
    cli("test --ckpt_path runs/checkpoints/best.ckpt --config runs/config.yaml")


def test_every_command_reads_a_run_s_config_alike(capsys):
    cli(f"fit --model SMixup {SGD} {HALVING} {PLAIN}")
    cli("benchmark --methods runs/config.yaml --runs 1 --workers 1")
    (stored,) = Path("runs/benchmark/results").glob("*.json")
    varying = {"fit_seconds": 0, "gap_by_epoch": []}
    assert json.loads(stored.read_text()) | varying == result() | varying
    Path("space.yaml").write_text("optimizer.lr: [0.4, 1e-6]")
    cli("tune --config runs/config.yaml --space space.yaml --trials 2 --seeds 1 --output t.yaml")
    cli("fit --config t.yaml")
    assert result("runs/version_0")["val_loss"] == result()["val_loss"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("fit --optimizer AdamW --model.lr 0.1", "set --optimizer.lr"),
        ("benchmark --optimizer AdamW --model.lr 0.1", "set --optimizer.lr"),
        ("benchmark --optimizer.lr 0.1", "set optimizer"),
        ("fit --optimizer AdamW --model LabelPropagation", "no weights to optimize"),
        ("fit --optimizer SGD --optimizer.lr -1", "Invalid learning rate"),
    ],
)
def test_mistakes_get_one_line(command, cause):
    assert cause in cli_error(command)


def test_a_subclass_s_own_optimizer_is_scheduled_or_refused_by_name():
    Path("own_optimizers.py").write_text(
        "import torch, graph_reg\n"
        "class Default(graph_reg.Supervised):\n"
        "    def default_optimizer(self):\n"
        "        return torch.optim.SGD(self.parameters(), 0.4, momentum=0.5)\n"
        "class Whole(graph_reg.Supervised):\n"
        "    configure_optimizers = Default.default_optimizer\n"
    )
    cli(f"fit --model own_optimizers.Default {HALVING} {PLAIN}")
    assert (group()["lr"], group()["momentum"]) == (0.05, 0.5)
    assert "override default_optimizer" in cli_error(f"fit --model own_optimizers.Whole {SGD}")
