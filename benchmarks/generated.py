"""Inputs that benchmarks share: tables of any size, and draws of the labels that are known."""

import numpy as np
import pandas as pd

WORDS, WORDS_A_ROW, EDGES_A_NODE, HOMOPHILY = 5000, 12, 5, 0.7


def generated_tables(
    size: int, labels: int, classes: int = 10, seed: int = 0
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Nodes with four numbers, a category and a text, the first with a label; and their edges.

    The classes show in all of these.
    """
    draw, ids = np.random.default_rng(seed), np.arange(size)
    truth = ids % classes
    numbers = draw.normal(size=(classes, 4))[truth] / 2 + draw.normal(size=(size, 4))
    region = np.where(draw.random(size) < 0.3, truth % 30, draw.integers(30, size=size))
    # Words follow Zipf's law. In a quarter of the cases, each class ranks them in its own way.
    odds = 1 / np.arange(1, WORDS + 1)
    words = draw.choice(WORDS, (size, WORDS_A_ROW), p=odds / odds.sum())
    own = (words + 37 * (truth[:, None] + 1)) % WORDS
    words = np.where(draw.random(words.shape) < 0.25, own, words)
    nodes = pd.DataFrame(numbers.round(3), columns=list("abcd")).assign(
        id=ids,
        region=[f"region {number}" for number in region],
        text=[" ".join(f"word{word}" for word in row) for row in words.tolist()],
        label=pd.Series(truth).map("class {}".format).where(ids < labels),
    )
    sources, targets = draw.integers(size, size=(2, EDGES_A_NODE * size))
    alike = (sources + classes * draw.integers(1, size // classes, len(sources))) % size
    targets = np.where(draw.random(len(sources)) < HOMOPHILY, alike, targets)
    return nodes, pd.DataFrame({"source": sources, "target": targets})


def kept_labels(labels: pd.Series, budget: str, seed: int) -> pd.Index:
    shuffled = labels.dropna().sample(frac=1, random_state=seed)
    return (
        shuffled[: len(shuffled) // 2] if budget == "half" else shuffled.groupby(shuffled).head(5)
    ).index
