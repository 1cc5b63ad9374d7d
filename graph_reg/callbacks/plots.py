"""The pictures of a single run."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from graph_reg.core.figures import fonts_for, literal, new_figure

Curve = Mapping[int, float]
_MAX_NAMED_CLASSES = 20


def plot_losses(runs: Sequence[tuple[str, Curve, Curve]]) -> Figure:
    """Fig. 3 of Bo et al. (2022): each run's training and validation loss, and their gap."""
    figure, axes = new_figure(len(runs), size=(3.8, 3.1), sharey=True)
    for axis, (name, train, val) in zip(axes, runs, strict=True):
        epochs, low, high = list(val), list(train.values()), list(val.values())
        axis.plot(epochs, high, color="C1", label="validation")
        axis.plot(epochs, low, color="C0", label="training")
        axis.fill_between(epochs, low, high, color="grey", alpha=0.2, linewidth=0, label="gap")
        axis.set(xlabel="Epoch", title=f"{literal(name)}: final gap {high[-1] - low[-1]:.2f}")
    axes[0].set(ylabel="Cross-entropy", ylim=(0, None))
    axes[0].legend(frameon=False)
    return figure


def plot_confusion(counts: np.ndarray, names: Sequence[str]) -> Figure:
    """Counts of true against predicted classes, shaded by their share of the true class."""
    side = min(9.0, 3 + 0.3 * len(names))
    figure, (axis,) = new_figure(size=(side + 0.8, side))
    shares = counts / np.maximum(1, counts.sum(axis=1, keepdims=True))
    figure.colorbar(axis.imshow(shares, cmap="Blues", vmin=0, vmax=1), label="Share of true class")
    if len(names) <= _MAX_NAMED_CLASSES:
        labels, fonts = [literal(name[:20]) for name in names], fonts_for("".join(names))
        if fonts is None:  # Boxes would say less than the classes' places in the result.
            labels, fonts = [f"class {n + 1}" for n in range(len(names))], ["sans-serif"]
        slant = {"rotation": 45, "ha": "right"} if max(map(len, labels)) > 2 else {}
        axis.set_xticks(range(len(names)), labels, family=fonts, **slant)
        axis.set_yticks(range(len(names)), labels, family=fonts)
        for row, column in zip(*counts.nonzero(), strict=True):
            colour = "white" if shares[row, column] > 0.5 else "black"
            axis.text(column, row, counts[row, column], ha="center", va="center", c=colour, size=7)
    axis.set(xlabel="Predicted class", ylabel="True class", title="Test nodes")
    return figure


def plot_calibration(versions: Mapping[str, tuple[np.ndarray, np.ndarray]], bins: int) -> Figure:
    """A reliability diagram: accuracy against confidence, with marker area for the node count."""
    figure, (axis,) = new_figure(size=(4.2, 4))
    axis.plot([0, 1], [0, 1], ":", color="grey")
    for name, (confidence, correct) in versions.items():
        numbers = np.minimum(confidence * bins, bins - 1).astype(int)
        _, slots = np.unique(numbers, return_inverse=True)
        counts = np.bincount(slots)
        x, y = (np.bincount(slots, values) / counts for values in (confidence, correct))
        (line,) = axis.plot(x, y, label=name)
        axis.scatter(x, y, 5 + 400 * counts / counts.sum(), color=line.get_color())
    axis.set(xlabel="Confidence", ylabel="Accuracy", title="Calibration on the test nodes")
    axis.legend(frameon=False, loc="lower right")
    return figure


def plot_homophily(groups: Mapping[str, np.ndarray], threshold: float) -> Figure:
    """Fig. 1 of Kim et al. (2023): accuracy by group, given whether each node is right."""
    figure, (axis,) = new_figure(size=(4.2, 3.4))
    names = [f"{name}\n({len(correct):,} nodes)" for name, correct in groups.items()]
    accuracies = [100 * correct.mean() for correct in groups.values()]
    axis.bar_label(axis.bar(names, accuracies, width=0.6), fmt="%.1f")
    axis.set(ylabel="Test accuracy (%)", ylim=(0, 108))
    axis.set_title(f"Below and above the mean homophily, {threshold:.2f}")
    return figure


def plot_embeddings(
    points: np.ndarray, classes: np.ndarray, names: Sequence[str], extra_name: str
) -> Figure:
    """Fig. 4 of both papers. The points beyond `classes` are augmented or mixed nodes."""
    figure, (axis,) = new_figure(size=(6.6, 5))
    nodes, extra = points[: len(classes)], points[len(classes) :]
    palette = colormaps["tab10" if len(names) <= 10 else "tab20"]
    for number in np.unique(classes):
        colour = "lightgrey" if number < 0 else palette(number % palette.N)
        label = "unlabelled" if number < 0 else f"class {literal(names[number][:20])}"
        shown = label if len(names) <= _MAX_NAMED_CLASSES else None
        axis.scatter(*nodes[classes == number].T, s=7, color=colour, linewidths=0, label=shown)
    if len(extra):
        axis.scatter(*extra.T, s=12, color="black", marker="x", linewidths=0.6, label=extra_name)
    axis.set_axis_off()
    axis.set_title("t-SNE of the embeddings")
    if axis.get_legend_handles_labels()[0]:
        figure.legend(frameon=False, loc="outside right center", markerscale=2)
    return figure


def plot_edge_gradients(panels: Mapping[str, Mapping[str, Curve]]) -> Figure:
    """Fig. 3 of Kim et al. (2023): the mean absolute gradient of groups of edges, by epoch."""
    figure, axes = new_figure(len(panels))
    for axis, (title, curves) in zip(axes, panels.items(), strict=True):
        for name, curve in curves.items():
            axis.plot(list(curve), list(curve.values()), label=name)
        axis.set(xlabel="Epoch", title=title)
        axis.ticklabel_format(axis="y", scilimits=(0, 0))
        if curves:
            axis.legend(frameon=False)
    axes[0].set_ylabel("Mean absolute edge gradient")
    return figure
