"""The pictures of `benchmark` and `probe`."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from graph_reg.core.figures import literal, new_figure

_MAX_INCHES = 60
_DASHES = ("-", "--", "-.", ":")
# An axis whose values span such a factor is logarithmic.
_LOG_RANGE = 10


def plot_differences(summary: pd.DataFrame, baseline: str, score: str) -> Figure:
    """Each method's paired difference to the baseline; with no other method, its score."""
    rows = summary[summary.method != summary.baseline]
    if len(rows):
        centre, radius = rows.difference, rows.difference_ci95
        label = f"Test {score} minus that of {literal(baseline)},\nin points with the 95% interval"
    else:
        rows, centre, radius = summary, summary["mean"], summary["std"]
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


def plot_against(summary: pd.DataFrame, setting: str, score: str) -> Figure:
    """Each `line`'s score against the setting's values `x`. One without that setting is level."""
    values = summary.x.dropna().unique()
    numbers = pd.to_numeric(values, errors="coerce")
    are_numbers = bool(np.isfinite(numbers).all())
    places = dict(zip(values, numbers if are_numbers else range(len(values)), strict=True))
    figure, panels, styles = _panels(summary)
    for (panel, line), rows in summary.groupby(["panel", "line"], sort=False):
        axis, style = panels[panel], styles[line]
        if rows.x.isna().all():
            axis.axhline(100 * rows["mean"].item(), linewidth=1, **style)
            continue
        rows = rows.assign(x=rows.x.map(places)).sort_values("x")
        axis.errorbar(
            rows.x,
            100 * rows["mean"],
            100 * rows["std"].fillna(0),
            marker="o",
            markersize=4,
            capsize=2,
            **style,
        )
    for axis in panels.values():
        if are_numbers and min(numbers) > 0 and max(numbers) >= _LOG_RANGE * min(numbers):
            axis.set_xscale("log")
            axis.minorticks_off()
        axis.set_xticks(list(places.values()), list(map(literal, values)))
        axis.set(xlabel=literal(setting), ylabel=f"Test {literal(score)} (%) ± SD")
    return figure


def plot_gaps(gaps: pd.DataFrame) -> Figure:
    """Fig. 3 of Bo et al. (2022): validation minus training loss, as the mean over the runs."""
    figure, panels, styles = _panels(gaps)
    for (panel, line), rows in gaps.groupby(["panel", "line"], sort=False):
        curve = rows.groupby("epoch").gap.agg(["mean", "std", "count"]).fillna(0)
        curve = curve[curve["count"] == curve["count"].max()]  # Some runs may have stopped early.
        axis, style = panels[panel], styles[line]
        axis.plot(curve.index, curve["mean"], **style)
        band = curve["mean"] - curve["std"], curve["mean"] + curve["std"]
        axis.fill_between(curve.index, *band, color=style["color"], alpha=0.15, linewidth=0)
        axis.set(xlabel="Epoch", ylabel="Validation − training loss ± SD")
    return figure


def _panels(rows: pd.DataFrame) -> tuple[Figure, dict[Any, Any], dict[Any, dict[str, Any]]]:
    """A figure with one legend, an axis for each `panel`, and a style for each `line`."""
    titles, lines = rows.panel.unique(), rows.line.unique()
    figure, axes = new_figure(len(titles), size=(4.2, 3.2))
    for axis, title in zip(axes, titles, strict=True):
        axis.set_title(literal(title))
        axis.grid(alpha=0.3)
    # The dashes differ too, for print in black and white.
    styles: dict[Any, dict[str, Any]] = {
        line: {"color": f"C{number % 10}", "linestyle": _DASHES[number % len(_DASHES)]}
        for number, line in enumerate(lines)
    }
    width, height = figure.get_size_inches()
    columns = max(1, int(width / (0.7 + 0.08 * max(map(len, lines)))))
    figure.set_figheight(min(_MAX_INCHES, height + 0.25 * math.ceil(len(lines) / columns)))
    handles, names = [Line2D([], [], **style) for style in styles.values()], map(literal, lines)
    figure.legend(handles, list(names), loc="outside lower center", ncols=columns, frameon=False)
    return figure, dict(zip(titles, axes, strict=True)), styles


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
