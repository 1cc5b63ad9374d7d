"""Features that are made from the rows of others, and left unevaluated."""

from collections.abc import Callable

import torch
from torch import Tensor

from graph_reg.graph.features import DenseFeatures, Features


class MixedFeatures(Features):
    """The `num_rows` rows `mix(*sources)`, where `mix` is linear and treats all columns alike.

    Mixing, stacking and propagation are such maps. They commute with a linear layer, so they run
    after the projection, at its small width. Dropout acts on the sources.
    """

    def __init__(self, mix: Callable[..., Tensor], num_rows: int, *sources: Features) -> None:
        self.mix = mix
        self.sources = sources
        self.shape = (num_rows, sources[0].shape[1])

    def __matmul__(self, weight: Tensor) -> Tensor:
        return self.mix(*(source @ weight for source in self.sources))

    def dropout(self, rate: float, generator: torch.Generator | None = None) -> Features:
        if rate == 0:
            return self
        dropped = (source.dropout(rate, generator) for source in self.sources)
        return MixedFeatures(self.mix, self.shape[0], *dropped)

    def scale_rows(self, factors: Tensor) -> Features:
        return MixedFeatures(lambda rows: rows * factors[:, None], self.shape[0], self)

    def select_rows(self, nodes: Tensor) -> Features:
        return MixedFeatures(lambda rows: rows.index_select(0, nodes), len(nodes), self)

    def to_dense(self) -> Tensor:
        return self.mix(*(source.to_dense() for source in self.sources))

    def to(self, device: torch.device) -> Features:
        return DenseFeatures(self.to_dense().to(device))


def append_rows(features: Features, rows: Tensor) -> Features:
    """The features, then some dense rows."""
    total = features.shape[0] + len(rows)
    return MixedFeatures(lambda *parts: torch.cat(parts), total, features, DenseFeatures(rows))


def shifted(features: Features, direction: Features, distance: float) -> Features:
    """features + distance · direction."""
    return MixedFeatures(
        lambda rows, steps: rows.add(steps, alpha=distance), features.shape[0], features, direction
    )
