"""Which training nodes to copy so that rare classes catch up, for GraphSMOTE and GraphENS."""

import torch

from graph_reg.graph import Labels


def oversample(train: Labels, factor: float) -> Labels:
    """The copies that fill each class to `factor` times the largest, its nodes taking turns."""
    sizes = torch.bincount(train.classes)
    missing = (round(factor * int(sizes.max())) - sizes) * (sizes > 0)
    classes = torch.repeat_interleave(missing)
    turns = torch.arange(len(classes), device=classes.device) % sizes[classes]
    shuffled = torch.randperm(len(train), device=classes.device)
    by_class = shuffled[train.classes[shuffled].argsort(stable=True)]
    return Labels(train.nodes[by_class[(sizes.cumsum(0) - sizes)[classes] + turns]], classes)
