import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml
from helpers import METHODS, cli, cli_error, same_weights

from graph_reg import methods
from graph_reg.core.settings import flatten, shipped_names
from graph_reg.experiments import Suite
from graph_reg.experiments.run import Run

ROOT = Path(__file__).parents[2]
SHORT = "--trainer.max_epochs 6"
PLAIN = f"{SHORT} --trainer.logger false --trainer.default_root_dir run"
BEST = "run/checkpoints/best.ckpt"


def result(run="run"):
    return json.loads(Path(run, "result.json").read_text())


def printed(capsys, name):
    return float(dict(line.split() for line in capsys.readouterr().out.splitlines())[name])


def test_each_fit_has_a_folder_whose_config_repeats_it(capsys):
    cli(f"fit --model SMixup --model.eta 0.3 --seed_everything 3 {SHORT}")
    first, second = Path("runs/SMixup-digits/version_0"), Path("runs/SMixup-digits/version_1")
    summary = capsys.readouterr().out
    assert f"accuracy {result(first)['test_acc']:.1%}" in summary
    assert "tensorboard --logdir runs" in summary
    assert result(first).keys() >= {"val_acc", "best_epoch", "epochs", "fit_seconds", "versions"}
    cli(f"fit --config {first}/config.yaml")
    assert result(second) | {"fit_seconds": 0} == result(first) | {"fit_seconds": 0}


def test_a_checkpoint_alone_restores_the_model_and_the_split(capsys):
    cli(f"fit --model SMixup --model.hidden_channels 8 --data.split_seed 4 {PLAIN}")
    files = set(Path().rglob("*"))
    for command, name in ("test", "test_acc"), ("validate", "val_acc"):
        capsys.readouterr()
        cli(f"{command} --ckpt_path {BEST}")
        assert printed(capsys, name) == pytest.approx(result()[name], abs=1e-4)
    assert set(Path().rglob("*")) == files
    cli(f"test --ckpt_path {BEST} --config run/config.yaml")
    assert printed(capsys, "test_acc") == pytest.approx(result()["test_acc"], abs=1e-4)
    assert "another split" in cli_error(f"test --ckpt_path {BEST} --data.split_seed 5")

    cli(f"predict --ckpt_path {BEST} --output out.csv")
    table = pd.read_csv("out.csv")
    assert table.split.value_counts().to_dict() == {"test": 1447, "val": 300, "train": 50}
    likeliest = table.filter(like="p_").to_numpy().argmax(axis=1)
    assert table.prediction.equals(table.label.where(table.split != "test", likeliest))


def test_a_pyg_dataset_is_rebuilt_from_the_checkpoint(capsys, real_data):
    shutil.copytree(Path(real_data, "texas/raw"), "texas/raw")
    dataset = "--data.dataset WebKB --data.dataset.root . --data.dataset.name texas"
    cli(f"fit {dataset} --data.split_seed 2 {PLAIN}")
    capsys.readouterr()
    cli(f"test --ckpt_path {BEST}")
    assert printed(capsys, "test_acc") == pytest.approx(result()["test_acc"], abs=1e-4)

    checkpoint = torch.load(BEST)
    checkpoint["datamodule_hyper_parameters"]["dataset"]["init_args"]["transform"] = "os.system"
    torch.save(checkpoint, BEST)
    assert "cannot rebuild" in cli_error(f"test --ckpt_path {BEST}")


def test_a_subclass_may_fix_a_setting_of_its_parent(capsys):
    Path("fixed_alpha.py").write_text(
        "from graph_reg import NASA\n"
        "class Fixed(NASA):\n"
        "    def __init__(self, **kwargs):\n"
        "        super().__init__(alpha=0.1, **kwargs)\n"
    )
    cli(f"fit --model fixed_alpha.Fixed {PLAIN}")
    capsys.readouterr()
    cli(f"test --ckpt_path {BEST}")
    assert printed(capsys, "test_acc") == pytest.approx(result()["test_acc"], abs=1e-4)


def test_a_user_s_method_survives_sigkill_and_prints_no_warning(monkeypatch):
    # The number of threads decides the order of sums, so the other processes must match this one.
    monkeypatch.setenv("OMP_NUM_THREADS", str(torch.get_num_threads()))
    shutil.copy(ROOT / "examples/entropy.py", "my_module.py")
    command = "fit --model my_module.MinEntropy --model.weight 0.1 --trainer.max_epochs 150"
    script = [str(Path(sys.executable).with_name("graph-reg"))]
    runs = Path("runs/MinEntropy-digits")
    last = runs / "version_0/checkpoints/last.ckpt"
    with subprocess.Popen(script + command.split(), stderr=subprocess.DEVNULL) as process:
        while not last.exists() and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL

    resume = [sys.executable, ROOT / "train.py", "fit", "--ckpt_path", last]
    done = subprocess.run(resume, capture_output=True, text=True, check=True)
    assert all(line.startswith("MinEntropy:") for line in done.stderr.splitlines() if line)
    cli(command)
    resumed, unbroken = (torch.load(runs / f"version_{n}/checkpoints/last.ckpt") for n in (1, 2))
    assert same_weights(resumed["state_dict"], unbroken["state_dict"])
    assert result(runs / "version_1")["best_epoch"] == result(runs / "version_2")["best_epoch"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("fit --model.dropout 1.5", "dropout is 1.5"),
        ("fit --model.droput 0.5", "droput"),
        ("fit --model.lr abc", "Expected a <class 'float'>. Got value: abc. See --help."),
        ("fit --data TableDataModule", "required: nodes. See --help."),
        ("fit --model Nope", "Nope"),
        ("fit --data.name Corra", "no graph named 'Corra'"),
        ("fit --data.train_per_class 500", "lower train_per_class"),
        ("fit --config nasa/corra", "nasa/cora"),
        ("fit --trainer.max_epochs 0", "max_epochs is 0"),
        ("fit --trainer.accelerator abacus", "abacus"),
        ("fit --seed_everything -1", "seed_everything is -1"),
        (f"fit --model.lr 1e30 {PLAIN}", "lower lr"),
        ("fit --model LabelPropagation --trainer.gradient_clip_val 1", "gradient clipping"),
        ("fit --trainer.default_root_dir s3://bucket/runs", "default_root_dir is the URL"),
        ("benchmark --output memory://runs", "output is the URL"),
        ("fit --config consensus/cora --data.name digits --trainer.max_epochs 9", "warmup_epochs"),
        ("test", "add --ckpt_path"),
        ("test --ckpt_path nowhere.ckpt", "no checkpoint at nowhere.ckpt"),
        (f"test --ckpt_path {ROOT}/README.md", "is not a checkpoint"),
    ],
)
def test_mistakes_get_one_line(command, cause):
    assert cause in cli_error(command)


def test_help_imports_no_torch():
    code = "import sys, train\ntry: train.main([])\nfinally: print('torch' in sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code], text=True, cwd=ROOT)
    assert "benchmark" in output
    assert output.endswith("False\n")


@pytest.mark.parametrize("name", shipped_names())
def test_every_shipped_config_is_valid(name):
    if name.startswith("suites/"):
        assert Suite.from_file(name).datasets
    else:
        run = Run.from_settings(flatten({"config": name}))
        family, graph = name.removesuffix("-5").split("/")
        assert graph == run.data["name"].lower()
        sibling = next(each for each in shipped_names() if each.startswith(f"{family}/"))
        assert run.model_class is Run.from_settings(flatten({"config": sibling})).model_class


def test_every_method_has_presets_for_the_citation_graphs():
    def classes(graph):
        names = [name for name in shipped_names() if name.endswith(f"/{graph}")]
        return [flatten({"config": name})["model"].removeprefix("graph_reg.") for name in names]

    assert classes("cora") == classes("citeseer") == classes("pubmed")
    assert set(classes("cora")) == METHODS.keys() & set(methods.__all__)


@pytest.mark.parametrize("family", ["gcn", "nasa", "s_mixup"])
def test_the_presets_learn_cora(family, real_data):
    cli(f"fit --config {family}/cora --trainer.logger false --trainer.default_root_dir run")
    assert result()["val_acc"] > (0.78 if family == "gcn" else 0.805)


@pytest.mark.parametrize("name", [name for name in shipped_names() if "suites/" not in name])
def test_a_preset_under_a_paper_s_name_cannot_end_in_its_warm_up(name):
    model = Run.from_settings(flatten({"config": name})).model
    has_warmup = model.get("warmup_epochs", 0) != 0 and not name.startswith("consensus/")
    assert not (has_warmup and model["fallback"])


def test_a_subclass_keeps_its_own_defaults():
    Path("own_alpha.py").write_text(
        "from graph_reg import Supervised\n"
        "class Own(Supervised):\n"
        "    def __init__(self, alpha: float = 7.0, dropout: float = 0.1, **kwargs):\n"
        "        super().__init__(dropout=dropout, **kwargs)\n"
    )
    cli(f"fit --model own_alpha.Own {PLAIN}")
    assert (result()["model"]["alpha"], result()["model"]["dropout"]) == (7, 0.1)


def test_a_section_may_have_a_file_of_its_own():
    Path("own").mkdir()
    Path("own/model.yaml").write_text("class_path: SMixup\ninit_args: {lr: 2e-2}", "utf-16")
    Path("own/run.yaml").write_text("model: model.yaml")
    for given in "--config own/run.yaml", "--model own/model.yaml":
        cli(f"fit {given} {PLAIN}")
        assert (result()["method"], result()["model"]["lr"]) == ("SMixup", 0.02)
        shutil.rmtree("run")


@pytest.mark.parametrize(
    ("flags", "line"),
    [
        ("--model.help NASA", "--model.hidden_channels 32 "),
        ("--model SMixup --model.help", "--model.eta 0.7 "),
        ("--model.help=entropy.MinEntropy", "--model.weight 0.2"),
        ("--data.help TableDataModule", "--data.val_fraction 0.2 "),
    ],
)
def test_a_class_s_help_is_its_settings_on_two_screens(flags, line, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    cli(f"fit {flags}")
    shown = capsys.readouterr().out
    assert line in shown
    assert len(shown.splitlines()) < 80


@pytest.mark.parametrize(
    ("arguments", "dropout"),
    [("--config own.yaml --model.dropout 0.2", 0.2), ("--model.dropout 0.2 -c own.yaml", 0.7)],
)
def test_later_arguments_override_earlier_ones(arguments, dropout, capsys):
    Path("own.yaml").write_text("model: {init_args: {dropout: 0.7}}")
    with pytest.raises(SystemExit):
        cli(f"fit --print_config {arguments}")
    assert yaml.safe_load(capsys.readouterr().out)["model"]["init_args"]["dropout"] == dropout
