"""Backbones: features and a graph in, logits out."""

import lazy_loader

# The names in __init__.pyi load on demand, as some need PyG, and predicting does not.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
