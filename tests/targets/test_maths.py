"""Each target's loss, scores and calibration, against scikit-learn and values worked by hand."""

import math

import numpy as np
import pytest
import torch
from sklearn import metrics
from torch.testing import assert_close

from graph_reg import GraphRegError
from graph_reg.ensemble.blending import LeastSquares
from graph_reg.graph import Labels
from graph_reg.targets import Number, Tags, stored_target


def labels_of(values):
    nodes = torch.arange(len(values))
    return Labels(nodes, 0 * nodes, values=values)


def numbers(values):
    labels = labels_of(torch.as_tensor(values).double()[:, None])
    return Number.fit(["y"], labels), labels


def tags(count=4000, sharpness=1.0):
    logits = 2 * torch.randn(count, 3) + torch.tensor([0.0, -2, -4])
    labels = labels_of(torch.rand(count, 3) < logits.sigmoid())
    return Tags.fit(list("abc"), labels), labels, sharpness * logits


def test_the_losses_by_hand():
    labels = labels_of(torch.tensor([[True, False]]))
    loss = Tags.fit(["a", "b"], labels).loss(torch.tensor([[0.0, math.log(3)]]), labels)
    assert loss == pytest.approx(math.log(2) + math.log(4))
    target, labels = numbers([1, 3, 5])  # Standardised, they are -1, 0 and 1.
    assert target.loss(torch.tensor([[0.0], [0], [3]]), labels) == pytest.approx(5 / 3)
    with pytest.raises(GraphRegError, match="supervised_loss"):
        labels.cross_entropy(torch.zeros(3, 1))


def test_the_scores_of_tags_are_scikit_learn_s():
    target, labels, logits = tags(300)
    weights = torch.rand(300) + 0.5
    found = target.overall_scores(logits, labels, weights / weights.mean())
    truth, shared = labels.values.numpy(), {"sample_weight": weights}
    assert found == pytest.approx(
        {
            "average_precision": metrics.average_precision_score(truth, logits, **shared),
            "roc_auc": metrics.roc_auc_score(truth, logits, **shared),
            "micro_f1": metrics.f1_score(truth, logits > 0, average="micro", **shared),
            "macro_f1": metrics.f1_score(truth, logits > 0, average="macro", **shared),
        },
        abs=1e-5,
    )


def test_the_scores_of_a_number_are_scikit_learn_s():
    target, labels = numbers(50 + 9 * torch.randn(200))
    logits = target.encoded(labels) + torch.randn(200, 1)
    found, predicted = target.all_scores("val", logits, labels), target.in_units(logits)
    assert found["val/r2"] == pytest.approx(metrics.r2_score(labels.values, predicted), abs=1e-5)
    assert found["val/mae"] == pytest.approx(metrics.mean_absolute_error(labels.values, predicted))


def test_calibration_undoes_a_distortion_and_gives_each_tag_as_often_as_it_occurs():
    target, labels, logits = tags(sharpness=3)
    calibration = target.calibration(logits + 1, labels)
    assert calibration.values["temperature"] == pytest.approx(3, rel=0.1)
    counts = target.calibrated(calibration).counts(calibration(logits + 1))
    assert counts == pytest.approx(labels.values.sum(dim=0).tolist(), rel=0.05)


def test_the_interval_is_the_conformal_one():
    target, labels = numbers(torch.randn(19))
    logits = target.encoded(labels) + torch.arange(1.0, 20)[:, None]
    assert target.calibration(logits, labels).values["radius"] == pytest.approx(18)
    few = target.calibration(logits[:8], labels.select(torch.arange(8)))
    assert target.calibrated(few).predicted(logits)[:, 1:].isnan().all()


@pytest.mark.parametrize(
    ("values", "is_tamed"),
    [
        (np.random.default_rng(0).normal(1e12, 5, 500), False),
        (np.random.default_rng(0).lognormal(5, 2, 500).round() - 1, True),
        (np.append(np.random.default_rng(0).normal(1000, 5, 500), [1e9, -1e6]), True),
    ],
)
def test_a_heavy_tail_is_tamed_and_comes_back_in_its_units(values, is_tamed):
    target, labels = numbers(values)
    encoded = target.encoded(labels)
    assert (target.bend is not None) == is_tamed
    assert encoded.quantile(0.75) - encoded.quantile(0.25) > 0.5
    assert_close(
        stored_target(target.state()).in_units(encoded), labels.values, rtol=1e-4, atol=1e-3
    )


def test_least_squares_finds_the_mixture_and_gives_no_negative_weight():
    parts = torch.randn(2, 2000, 1)
    target, labels = numbers((0.8 * parts[0] + 0.6 * parts[1])[:, 0])
    members = torch.cat([parts, -parts[:1] + torch.randn(2000, 1)])
    assert LeastSquares.fit(members, labels, target).weights == pytest.approx(
        [0.8, 0.6, 0], abs=0.03
    )
