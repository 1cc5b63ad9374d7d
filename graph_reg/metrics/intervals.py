"""How far a score on the unlabelled nodes may lie from its cross-validated estimate."""

import numpy as np
from torch import Tensor

_Z = 1.96
# The folds' models share most of their labels, so their mistakes are not independent.
_INFLATION = 1.25
# The final model has more labels than a fold's, and may make this share fewer mistakes.
_GAIN = 0.05


def score_interval(score: str, estimate: float, classes: Tensor, others: int) -> list[float]:
    """A 95% interval for `acc`, or two classes' `roc_auc`, on so many `others` (Wilson 1927).

    It holds the scores under which the estimate, from labels of these `classes`, is no surprise.
    """
    scores, count = np.linspace(0, 1, 2001), len(classes)
    variance = scores * (1 - scores) / count
    if score == "roc_auc":  # Newcombe (2006).
        pairs = max(1, int(classes.sum()) * int((1 - classes).sum()))
        overlap = (1 - scores) / (2 - scores) + scores / (1 + scores)
        variance *= count / pairs * (1 + (count / 2 - 1) * overlap)
    variance *= _INFLATION * (1 + count / max(count, others))
    kept = scores[np.abs(scores - estimate) <= _Z * np.sqrt(variance) + scores[1]]
    return [round(float(kept[0]), 4), round(float(kept[-1] + _GAIN * (1 - kept[-1])), 4)]
