"""Losses, calibration, and scores of predictions and of augmentations."""

import lazy_loader

# The names in __init__.pyi load on demand, as some need torchmetrics, and predicting does not.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
