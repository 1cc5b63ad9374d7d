"""Columns that give the label away, and so would score well and predict nothing."""

import numpy as np
import pandas as pd

# With fewer labels, an honest column may match them by chance.
_LEAST_LABELS = 20


def gives_label_away(values: pd.Series, classes: np.ndarray, is_open: np.ndarray) -> bool:
    """Whether a column tells the labelled nodes' classes, and has nothing to tell of the others.

    Args:
        values: The column, with NaN for blanks.
        classes: Each node's class, or a negative number if that is not to be read.
        is_open: Which nodes lack a label and need a prediction.
    """
    codes = pd.factorize(values)[0] + 1
    known, classes, rest = codes[classes >= 0], classes[classes >= 0], codes[is_open]
    if len(rest) and not rest.any() and known.all():
        return True
    if len(rest) < _LEAST_LABELS / 4:  # Too few to show what an unlabelled node looks like.
        return len(known) >= _LEAST_LABELS and _is_copy(known, classes)
    filler = np.bincount(rest).argmax()
    stands_out, strays = known != filler, (rest != filler).mean()
    if stands_out.mean() >= 0.9:
        return strays <= (0.1 if filler == 0 else 0.005)
    # As in a one-hot copy: it marks a whole class, and would mark several of the rest if honest.
    marked = pd.Series(stands_out).groupby(classes).mean()
    marks_classes = stands_out.sum() > 1 and not marked.between(0.1, 0.9, "neither").any()
    would_show = stands_out.mean() * len(rest) >= 3 and marked.max() >= 0.9
    return bool(marks_classes and would_show and strays <= min(0.005, stands_out.mean() / 20))


def _is_copy(codes: np.ndarray, classes: np.ndarray) -> bool:
    """Whether, but for a slip, each value is one class's, or one of two values marks one class."""
    count = len(pd.unique(classes))
    if not 1 < len(pd.unique(codes[codes > 0])) <= count:
        return False
    table = pd.Series(classes)[codes > 0].groupby(codes[codes > 0]).value_counts()
    table = table.unstack(fill_value=0).to_numpy()
    follows_class = table.max(axis=0).sum() >= 0.99 * table.sum()
    owned = np.bincount(table.argmax(axis=0), minlength=len(table))
    is_one_hot = len(table) == 2 and 1 in owned
    return bool(follows_class and owned.all() and (len(table) == count or is_one_hot))
