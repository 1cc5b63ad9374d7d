import pytest
import torch
from torch.testing import assert_close

from graph_reg.augment.mixup import append_mixed_rows
from graph_reg.graph import DenseFeatures, SparseFeatures, dropout
from graph_reg.graph.scaling import Scaler


def features_of(density):
    x = (torch.rand(200, 50) + 0.5) * (torch.rand(200, 50) < density)
    return x, Scaler().apply(x)


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_dropout_has_the_rate_the_scale_and_independent_masks(rate):
    masks = torch.stack([dropout(torch.ones(20_000), rate) for _ in range(200)])
    assert_close(masks.unique(), torch.tensor([0, 1 / (1 - rate)]))
    dropped = (masks == 0).float()
    assert (dropped.mean(dim=1) - rate).abs().max() < 0.015
    # An entry's fate over many masks varies as much as a fair draw's would.
    assert dropped.mean(dim=0).var() == pytest.approx(rate * (1 - rate) / 200, rel=0.1)
    assert (dropped[1:] * dropped[:-1]).mean() == pytest.approx(rate**2, abs=0.003)
    assert (dropped[:, 1:] * dropped[:, :-1]).mean() == pytest.approx(rate**2, abs=0.003)


@pytest.mark.parametrize(("density", "kind"), [(0.1, SparseFeatures), (0.9, DenseFeatures)])
def test_the_backward_pass_uses_the_forward_mask(density, kind):
    x, features = features_of(density)
    dropped, weight = features.dropout(0.5), torch.randn(50, 3, requires_grad=True)
    assert isinstance(dropped, kind)
    masked = dropped.to_dense()
    assert ((masked == 0) | (masked == 2 * x)).all()
    assert 0.4 < masked.count_nonzero() / x.count_nonzero() < 0.6
    upstream = torch.randn(200, 3)
    (gradient,) = torch.autograd.grad(dropped @ weight, weight, upstream)
    assert_close(gradient, masked.T @ upstream, atol=1e-4, rtol=1e-4)


def test_mixing_after_the_projection_equals_mixing_before_it():
    x, features = features_of(0.1)
    pairs, shares = torch.tensor([[5, 2], [7, 7]]), torch.tensor([[0.25, 0.75], [0.5, 0.5]])
    expected = torch.cat([x, 0.25 * x[5:6] + 0.75 * x[2:3], x[7:8]])
    mixed, weight = append_mixed_rows(features, pairs, shares), torch.randn(50, 3)
    assert_close(mixed.to_dense(), expected)
    assert_close(mixed @ weight, expected @ weight)
