"""Mean Teacher (Tarvainen and Valpola 2017): a running average of the network gives the targets."""

import copy
from typing import Any

import torch
from torch import Tensor

from graph_reg import Batch, PseudoLabelMethod


class MeanTeacher(PseudoLabelMethod):
    """The backbone is the student. It learns to agree with the teacher on every node.

    Args:
        weight: The weight of that agreement.
        decay: The share of itself that the teacher keeps in each step.
    """

    search_space = {"weight": {"low": 0.1, "high": 10.0, "log": True}, "decay": [0.9, 0.99]}

    def __init__(self, weight: float = 1.0, decay: float = 0.9, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.weight = weight
        self.decay = decay

    def build_layers(self, num_features: int, num_classes: int) -> None:
        super().build_layers(num_features, num_classes)
        self.teacher = copy.deepcopy(self.backbone).requires_grad_(False)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        logits = self(batch.features, batch.graph)
        terms = {"cross_entropy": batch.train.cross_entropy(logits)}
        if self.ramp > 0:
            with torch.no_grad():
                guesses = self.teacher.eval()(batch.features, batch.graph).softmax(dim=1)
            distances = (logits.softmax(dim=1) - self.align(guesses, batch.train)).square()
            terms["consistency"] = self.ramp * self.weight * distances.sum(dim=1).mean()
        return terms

    def on_train_batch_end(self, *_: Any) -> None:
        student = self.backbone.state_dict()
        for name, average in self.teacher.state_dict().items():
            if average.is_floating_point():
                average.lerp_(student[name], 1 - self.decay)
