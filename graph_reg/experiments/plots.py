"""The pictures of `benchmark` and `probe`."""

import pandas as pd
from matplotlib.figure import Figure

from graph_reg.core.figures import literal, new_figure

_MAX_INCHES = 60


def plot_differences(summary: pd.DataFrame, baseline: str, metric: str, score: str) -> Figure:
    """Each method's paired difference to the baseline; with no other method, its score."""
    rows = summary[summary.method != baseline]
    if len(rows):
        centre, radius = rows.difference, rows.difference_ci95
        label = f"Test {score} minus that of {literal(baseline)}, in points (95% interval)"
    else:
        rows, centre, radius = summary, summary[f"test_{metric}"], summary[f"test_{metric}_std"]
        label = f"Test {score} (%) ± standard deviation"
    figure, (axis,) = new_figure(size=(8, min(_MAX_INCHES, 1.2 + 0.28 * len(rows))))
    colours = pd.factorize(rows.method)[0]
    for place, (x, error, colour) in enumerate(zip(centre, radius.fillna(0), colours, strict=True)):
        axis.errorbar(100 * x, place, xerr=100 * error, fmt="o", color=f"C{colour % 10}", capsize=3)
    if rows is not summary:
        axis.axvline(0, color="grey", linewidth=1)
    names = [literal(f"{d}: {m}") for d, m in zip(rows.dataset, rows.method, strict=True)]
    axis.set_yticks(range(len(rows)), names)
    axis.set(ylim=(len(rows) - 0.5, -0.5), xlabel=label)
    axis.grid(axis="x", alpha=0.3)
    return figure


def plot_dilemma(scores: pd.DataFrame, title: str) -> Figure:
    """Fig. 1a of Bo et al. (2022): consistency against diversity."""
    figure, (axis,) = new_figure(size=(6.4, 4.4))
    crosses = {"1-hop neighbours": "black", "replaced neighbours": "crimson"}
    for name, rows in scores.groupby("augmentation", sort=False):
        x, y = rows.diversity, 100 * rows.consistency
        if name == "raw":
            axis.axhline(y.item(), color="grey", linestyle=":", label="raw data")
        elif name in crosses:
            axis.scatter(x, y, marker="X", s=110, color=crosses[name], label=name, zorder=3)
        elif rows.rate.notna().all():
            (line,) = axis.plot(x, y, "o-", label=literal(name))
            for rate, *point in zip(rows.rate, x, y, strict=True):
                style = {"fontsize": 7, "color": line.get_color(), "textcoords": "offset points"}
                axis.annotate(f"{rate:g}", point, (3, 4), **style)
    axis.set(xlabel="Diversity", ylabel="Consistency (%)")
    axis.set_title(f"Augmentations of {literal(title)}, by rate")
    axis.legend(frameon=False)
    return figure


def plot_hops(scores: pd.DataFrame, title: str) -> Figure:
    """Fig. 2 of Bo et al. (2022): neighbours at each distance, as augmentations."""
    rows = scores[scores.rate.isna()]
    names = rows.augmentation.str.removesuffix(" neighbours")
    figure, (left, right) = new_figure(2, size=(3.6, 3))
    left.bar_label(left.bar(names, 100 * rows.consistency), fmt="%.1f")
    right.bar_label(right.bar(names, rows.diversity, color="C1"), fmt="%.1f")
    left.set_ylabel("Consistency (%)")
    right.set_ylabel("Diversity")
    figure.suptitle(f"Training on neighbours in {literal(title)}")
    return figure
