"""Augmentations: a graph or its features in, new ones out."""

import lazy_loader

# The function takes the place of its module.
from graph_reg.augment.neighbor_replace import neighbor_replace as neighbor_replace

# The names in __init__.pyi load on demand, as some need PyG, and predicting does not.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
