"""Confirmed cases of one class give a ranking."""

import json
from pathlib import Path

import pandas as pd
import pytest
from helpers import books, cli, cli_error, quick, saved
from sklearn.metrics import average_precision_score

from graph_reg import GraphClassifier, GraphRegError

NODES, EDGES, GENRES = books(600)
IS_CASE = GENRES == "poetry"
IS_KNOWN = IS_CASE & (NODES.index < 90)
CASES = NODES.assign(genre=NODES.genre.where(IS_KNOWN))
FIT = "fit --data.nodes n.csv --data.edges e.csv --data.label genre --trainer.max_epochs 30"
CKPT = "--ckpt_path runs/checkpoints/best.ckpt"


@pytest.fixture(autouse=True)
def files():
    saved("n.csv", CASES), saved("e.csv", EDGES)


def test_from_fit_to_a_test_on_later_labels(capsys):
    cli(f"{FIT} --trainer.logger false")
    assert "is a ranking" in capsys.readouterr().out
    found = pd.read_csv("runs/predictions.csv")
    assert list(found) == ["id", "prediction", "rank", "score", "split", "label"]
    assert found.prediction.notna().tolist() == found["rank"].isna().tolist() == IS_KNOWN.tolist()
    assert found["rank"][found.score[~IS_KNOWN].idxmax()] == 1
    truth = average_precision_score(IS_CASE[~IS_KNOWN], found.score[~IS_KNOWN])
    assert truth > 0.9
    assert json.loads(Path("runs/result.json").read_text())["estimate"] is None
    assert "no probability" in Path("runs/report.html").read_text()

    cli(f"predict {CKPT}")
    pd.testing.assert_frame_equal(pd.read_csv("predictions.csv"), found, atol=1e-4)
    cli(f"explain {CKPT} --node B100")
    assert "has a score of" in capsys.readouterr().out
    cli(f"suggest {CKPT} --count 5")
    assert pd.read_csv("to_label.csv").id.isin(NODES.id[~IS_KNOWN]).sum() == 5
    cli(f"test {CKPT} --data.nodes {saved('all.csv', NODES.assign(genre=GENRES))}")
    assert f"test_average_precision  {truth:.4f}" in capsys.readouterr().out


def test_from_python_it_is_neither_a_class_nor_a_probability():
    model = quick("Auto").fit(CASES, EDGES, "genre")
    model.save("model.ckpt")
    again = GraphClassifier.load("model.ckpt")
    assert again.predict_table(CASES, EDGES).score.equals(model.predict_table().score)
    assert model.score(y=pd.Series(GENRES).mask(IS_KNOWN)) > 0.9
    for call in model.predict, model.predict_proba:
        with pytest.raises(GraphRegError, match="call predict_table"):
            call()


def test_what_cannot_rank_refuses():
    assert "choose Auto, which ranks" in cli_error(f"{FIT} --model NASA")
    assert "only the class 'poetry'" in cli_error(f"{FIT} --data.task classes")
    assert "leave time and group out" in cli_error(f"{FIT} --data.time pages")
    saved("n.csv", NODES.assign(genre="poetry"))
    assert "only the class 'poetry'" in cli_error(FIT)
