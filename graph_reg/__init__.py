"""Lightning modules that regularize graph neural networks for node classification."""

import lazy_loader

# The names in __init__.pyi load on demand, so that `graph-reg --help` does not wait for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
