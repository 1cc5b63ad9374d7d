"""Data modules, named graphs and splits."""

import lazy_loader

# The names in __init__.pyi load on demand, as some need Lightning and PyG, and predicting does not.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
