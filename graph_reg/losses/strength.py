"""How strong the regularizers are by default. The more labels there are, the less they must do."""

# Up to this many labels a class, pseudo-labels are held fully to the labels' class shares.
FULL_ALIGNMENT_LABELS = 3.5


def scarcity(labels_per_class: float) -> float:
    """1 up to the papers' 20 labels a class, and falling in proportion beyond."""
    return 20 / max(20, labels_per_class)


def default_weight_decay(labels_per_class: float) -> float:
    return float(f"{2e-3 * scarcity(labels_per_class) ** 0.7:.2g}")


def automatic_alignment(labels_per_class: float) -> float:
    """Strong where few labels cannot stop a class from swallowing the others; else nearly off."""
    return min(1.0, (FULL_ALIGNMENT_LABELS / labels_per_class) ** 2)
