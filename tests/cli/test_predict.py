"""predict, suggest and explain without a Trainer."""

import subprocess
import sys

import pandas as pd
import pytest
from helpers import books, cli, cli_error, saved

CKPT = "--ckpt_path runs/checkpoints/best.ckpt"


def trained(model, further=""):
    nodes, edges, genres = books(300)
    saved("later.csv", nodes.assign(genre=pd.Series(genres).where(nodes.index < 250))[::-1])
    saved("nodes.csv", nodes.assign(genre=nodes.genre.where(nodes.index < 40)))
    data = f"--data.nodes nodes.csv --data.edges {saved('edges.csv', edges)} --data.label genre"
    cli(f"fit --model {model} {data} --trainer.max_epochs 9 --trainer.logger false {further}")


@pytest.mark.parametrize("model", ["Auto", "NASA"])
def test_they_import_neither_lightning_nor_pyg(model):
    trained(model)
    commands = [f"{each} {CKPT}" for each in ("predict", "suggest", "explain --node B100")]
    code = (
        f"import sys, graph_reg.cli as cli\nfor each in {commands}: cli.main(each.split())\n"
        "assert not sys.modules.keys() & {'lightning', 'torch_geometric', 'torchmetrics'}"
    )
    assert b"B100 is predicted" in subprocess.check_output([sys.executable, "-c", code])


@pytest.mark.parametrize("data", ["", "--data.nodes later.csv"])
@pytest.mark.parametrize(
    ("model", "further"),
    [
        ("Auto", "--model.class_shares estimate"),
        ("SMixup", "--data.batch_size 100"),
        ("Supervised", '--model.backbone_args {"norm":"batch","head":true}'),
        ("GLP", ""),
    ],
)
def test_a_trainer_predicts_and_says_the_same(model, further, data, capsys):
    trained(model, further)
    found = []
    for through_a_trainer in "", "--trainer.accelerator cpu":
        capsys.readouterr()
        cli(f"predict {CKPT} {data} {through_a_trainer}")
        found.append((pd.read_csv("predictions.csv"), capsys.readouterr().out))
    pd.testing.assert_frame_equal(found[0][0], found[1][0])
    assert found[0][1] == found[1][1]


def test_a_role_that_training_has_settled_is_not_ignored():
    trained("NASA")
    for setting in "ignore", "categorical":
        assert "role of pages was settled" in cli_error(f"predict {CKPT} --data.{setting} pages")
    cli(f"predict {CKPT} --data.numeric pages")


def test_a_device_must_exist():
    trained("NASA")
    cli(f"explain {CKPT} --node B100 --device cpu")
    assert "cannot use GPU 99" in cli_error(f"suggest {CKPT} --device cuda:99")
    assert "leave --device out" in cli_error("suggest --data.nodes nodes.csv --device cpu")


@pytest.mark.parametrize("command", ["fit", "test", "predict"])
def test_the_help_fits_on_a_screen(command, capsys):
    with pytest.raises(SystemExit):
        cli(f"{command} --help")
    assert 10 < len(capsys.readouterr().out.splitlines()) < 40
    cli(f"{command} --trainer.help")
    assert "--trainer.max_epochs 300" in capsys.readouterr().out
