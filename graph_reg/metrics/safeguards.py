"""Our guards against overfitting and collapse. The more labels there are, the less they must do."""

from torch import Tensor

# Up to this many labels a class, pseudo-labels are held fully to the labels' class shares.
FULL_ALIGNMENT_LABELS = 3.5


def scarcity(labels_per_class: float) -> float:
    """1 up to the papers' 20 labels a class, and falling in proportion beyond."""
    return 20 / max(20, labels_per_class)


def default_weight_decay(labels_per_class: float) -> float:
    return float(f"{2e-3 * scarcity(labels_per_class) ** 0.7:.2g}")


def automatic_alignment(labels_per_class: float, has_fair_shares: bool = True) -> float:
    """Strong where few labels cannot stop a class from swallowing the others; else nearly off.

    It is 0 if the labels' class shares may not be taken for the graph's.
    """
    return min(1.0, (FULL_ALIGNMENT_LABELS / labels_per_class) ** 2) if has_fair_shares else 0.0


def align_class_shares(probabilities: Tensor, shares: Tensor, strength: float) -> Tensor:
    """Multiply each class by (its wanted share / its mean probability)^strength; renormalise."""
    if strength == 0:
        return probabilities
    scaled = probabilities * (shares / probabilities.mean(dim=0).clamp_min(1e-12)) ** strength
    return scaled / scaled.sum(dim=-1, keepdim=True).clamp_min(1e-12)
