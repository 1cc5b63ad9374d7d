import json
import math
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
import torch
from helpers import BARE, METHODS, cli, cli_error, fit, loaded, planted, same_weights
from lightning import Trainer
from make_library import write_library
from torch.testing import assert_close

from graph_reg import NASA, Auto, GraphRegError, Supervised
from graph_reg.callbacks.keeper import run_of
from graph_reg.metrics.calibration import Population, TemperatureScaling


def gaussians(shares, count):
    """Classes, and logits that are exact if the classes are equally likely."""
    classes = torch.multinomial(torch.tensor(shares), count, replacement=True)
    return 2 * (2 * torch.eye(3)[classes] + torch.randn(count, 3)), classes


def calibrated(shares):
    distort = partial(torch.add, torch.tensor([1.0, 0.0, -1.0]), alpha=3)
    logits, classes = gaussians([1.0, 1.0, 1.0], 20_000)
    wanted = gaussians([0.7, 0.2, 0.1], 20_000)[0]
    population = Population(distort(wanted), dict(zip("abc", shares, strict=True)))
    calibration = TemperatureScaling(distort(logits), classes, population)
    return calibration.values["class_shares"], calibration(distort(wanted)).softmax(dim=1), wanted


def test_given_shares_give_bayes_rule():
    _, probabilities, exact = calibrated([0.7, 0.2, 0.1])
    posterior = (exact + torch.tensor([0.7, 0.2, 0.1]).log()).softmax(dim=1)
    assert_close(probabilities, posterior, atol=0.03, rtol=0)


def test_an_estimated_share_is_the_mean_probability():
    shares, _, exact = calibrated([math.nan] * 3)
    assert list(shares.values()) == pytest.approx(
        exact.softmax(dim=1).mean(dim=0).tolist(), abs=0.01
    )
    assert 0.55 < shares["a"] < 0.7


def test_an_estimate_corrects_only_what_stands_out_from_the_labels_noise():
    def offsets(shares):
        population = Population(gaussians(shares, 5000)[0], dict.fromkeys("abc", math.nan))
        values = TemperatureScaling(*gaussians([1.0, 1.0, 1.0], 90), population).values
        return torch.tensor(values["class_offsets"])

    assert sum(not offsets([1.0, 1.0, 1.0]).any() for _ in range(20)) >= 10
    assert all(offsets([0.9, 0.08, 0.02])[0] > 0.5 for _ in range(5))


def test_classes_that_are_not_named_divide_the_rest():
    shares = calibrated([math.nan, math.nan, 0.5])[0]
    assert (shares["c"], shares["a"] + shares["b"]) == pytest.approx((0.5, 0.5))
    assert shares["a"] > 2 * shares["b"]


@pytest.mark.parametrize("method", [*METHODS.values(), Auto], ids=[*METHODS, "Auto"])
def test_every_way_to_predict_has_the_shares(method):
    graph, settings = planted(), {"trainer": {"logger": False}, "class_shares": {2: 1 - 1e-12}}
    trainer = fit(method, graph, **settings)
    model = type(trainer.model).load_from_checkpoint("checkpoints/best.ckpt")
    (probabilities,) = Trainer(accelerator="cpu", **BARE).predict(model, loaded(graph))
    assert (probabilities.argmax(dim=1) == 2).float().mean() > 0.6
    assert_close(model.eval()(graph.x, graph.edge_index).softmax(dim=1), probabilities)
    assert_close(model.fitted_on(trainer.datamodule).logits.softmax(dim=1), probabilities)
    hits = (probabilities.argmax(dim=1) == graph.y)[42:].float().mean()
    (scores,) = trainer.test(trainer.model, trainer.datamodule, verbose=False)
    assert scores["test/acc"] == pytest.approx(hits)


def test_the_estimate_changes_no_weight_and_reads_no_test_label():
    scrambled = planted()
    scrambled.y[42:] = 0
    plain = fit(NASA).model
    first, second = (fit(NASA, g, class_shares="estimate").model for g in (planted(), scrambled))
    assert same_weights(first.state_dict(), plain.state_dict())
    assert first.calibration.values == second.calibration.values
    assert "class_offsets" in first.calibration.values.keys() - plain.calibration.values.keys()


def test_mini_batches_estimate_the_shares_of_the_whole_graph():
    trainer = fit(NASA, loaded(planted(200), batch_size=32), class_shares="estimate")
    with torch.no_grad():
        at_once = trainer.model.eval().validation_scores(loaded(planted(200)).evaluation_batch())[1]
    shares = run_of(trainer).result["class_shares"]
    assert shares == pytest.approx(at_once.values["class_shares"], abs=1e-4)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"class_shares": "guess"}, "give estimate"),
        ({"class_shares": {"fraud": 0.05}}, "names 'fraud'"),
        ({"class_shares": {0: 5}}, "share of 0 in class_shares is 5"),
        ({"class_shares": {0: 0.5, 1: 0.5}}, "leave a rest"),
        ({"class_shares": {0: 0.1, 1: 0.1, 2: 0.1}}, "add up to 1"),
        ({"class_shares": "estimate", "class_weight": "balanced"}, "keep one"),
        ({"class_shares": "estimate", "data": planted(val_mask=None)}, "validates on none"),
    ],
)
def test_mistakes_are_named(settings, cause):
    with pytest.raises(GraphRegError, match=cause):
        fit(Supervised, **settings)


def test_tables_name_their_classes_and_a_checkpoint_keeps_its_shares(capsys):
    write_library(Path())
    data = "--data.nodes nodes.csv --data.edges edges.csv --data.label genre"
    short = "--trainer.logger false --trainer.max_epochs 5"
    cli([*f"fit {data} {short} --model.class_shares".split(), "{crime: 0.999}"])
    assumption = "assume that the unlabelled nodes are 99.9% crime"
    assert assumption in capsys.readouterr().out
    assert assumption in Path("runs/report.html").read_text(encoding="utf-8")
    result = json.loads(Path("runs/result.json").read_text())
    assert result["class_shares"]["crime"] == 0.999
    assert result["val_acc"] == pytest.approx(result["val_recall_crime"], abs=0.002)
    predict = "predict --ckpt_path runs/checkpoints/best.ckpt"
    cli(predict)
    predictions = pd.read_csv("predictions.csv").prediction
    assert predictions.equals(pd.read_csv("runs/predictions.csv").prediction)
    assert (predictions == "crime").mean() > 0.45
    assert "train anew" in cli_error(f"{predict} --model.class_shares estimate")
