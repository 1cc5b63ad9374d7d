"""NumPy and SciPy each bring a pool of threads, which wait busily and so starve those of torch."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  Its pool must exist to be found.
from threadpoolctl import ThreadpoolController


@contextmanager
def torch_threads_only() -> Iterator[None]:
    """For work that alternates between scikit-learn and torch, which this makes twice as fast."""
    with _pools().limit(limits=1):
        yield


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController().select(prefix="libscipy_openblas")
