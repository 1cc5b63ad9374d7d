import pytest
import torch

from graph_reg.metrics.calibration import TemperatureScaling, calibration_error, fit_temperature


def test_the_error_by_hand():
    probabilities = torch.tensor([[0.9, 0.1], [0.9, 0.1], [0.3, 0.7], [0.3, 0.7]])
    error = calibration_error(probabilities, torch.tensor([0, 1, 1, 1]))
    assert error == pytest.approx((0.4 + 0.3) / 2)


@pytest.mark.parametrize("distortion", [0.3, 4.0])
def test_a_known_distortion_is_undone(distortion):
    logits = 2 * torch.randn(5000, 4)
    classes = torch.multinomial(logits.softmax(dim=1), 1).squeeze(1)
    values = TemperatureScaling(logits * distortion, classes).values
    assert values["temperature"] == pytest.approx(distortion, rel=0.05)
    assert values["val/ece_after"] < 0.03 < 0.15 < values["val/ece_before"]


def test_a_few_right_answers_promise_no_certainty():
    logits = torch.eye(2)
    scaled = logits / fit_temperature(logits, torch.tensor([0, 1]))
    assert float(scaled.softmax(dim=1).max()) == pytest.approx(7 / 8, abs=1e-3)
