"""Text as the embeddings of a sentence-transformers model."""

from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pooch

from graph_reg.core.errors import GraphRegError


def embed(text: pd.Series, model: str) -> np.ndarray:
    """A row of length 1 for each cell. The same cells and model are embedded only once."""
    codes, distinct = pd.factorize(text, sort=True)
    files = sorted(Path(model).rglob("*")) if Path(model).is_dir() else []
    cache = joblib.Memory(pooch.os_cache("graph_reg") / "text", verbose=0)
    return cache.cache(_encode)(distinct.tolist(), model, [f.stat().st_mtime for f in files])[codes]


def _encode(texts: list[str], model: str, file_times: list[float]) -> np.ndarray:
    """`file_times` only tells the cache that a model's folder has changed."""
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise GraphRegError(
            'text_model needs sentence-transformers; in a clone, run pip install ".[text]"'
        ) from error
    try:
        encoder = SentenceTransformer(model)
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise GraphRegError(
            f"Cannot load the text_model {model} ({cause}); give a model's name or its folder."
        ) from error
    return encoder.encode(texts, show_progress_bar=True, normalize_embeddings=True)
