"""What a run's result says about the method, in a table and in plain words."""

import math
from typing import Any

from tabulate import tabulate

from graph_reg.core.terminal import printable
from graph_reg.data import NodeData
from graph_reg.metrics.scores import TITLES, formatted
from graph_reg.tables.table import listing
from graph_reg.targets import TARGETS, Target

Result = dict[str, Any]
COMPARISON_ONLY = (
    "These scores compare the models on labelled nodes. They do not hold for the other nodes."
)
RANKING = (
    "With labels of one class, the result is a ranking. A score says how much a node is like the "
    "confirmed cases, and is no probability."
)
# The share of further labels from which a new fit mostly gains, by benchmarks/tasks.py.
_WORTH_A_FIT = 0.5


def on_new_labels(data: NodeData, name: str, reads_labels: bool) -> list[str]:
    """What becomes of the labels that came after the fit, and whether a new fit would pay."""
    if not (new := data.num_new_labels):
        return []
    old = len(data.seen_labels) - new
    use = (
        f"{name} has read them too"
        if reads_labels
        else f"Their nodes keep them, but {name} learns from labels only in fit"
    )
    lines = [f"There are {new:,} new labels beside the {old:,} of training. {use}."]
    if new >= _WORTH_A_FIT * old:
        lines.append("With so many more, a new fit is likely to predict better.")
    return lines


def target_of(result: Result) -> Target:
    """As far as a result shows it: enough to say which scores count."""
    return TARGETS[result.get("task", "classes")]([""] * result["num_classes"])


def score_of(result: Result, stage: str) -> str:
    """The one that the run is judged by, if its labels define that."""
    target = target_of(result)
    return target.headline if f"{stage}_{target.headline}" in result else target.epoch_score


def stage_of(result: Result) -> str:
    """The part that a run is judged by."""
    return "test" if "test" in result.get("assessment", {}) else "val"


def has_enough_labels(result: Result, stage: str) -> bool:
    """Whether that part's scores say anything, if only of the labelled nodes."""
    return result.get("assessment", {}).get(stage, {}).get("has_enough_labels", False)


def describe(result: Result) -> str:
    """What to expect, any members, the comparison with the baselines, and warnings."""
    stage = stage_of(result)
    assessment = result.get("assessment", {}).get(stage, {})
    blocks = [
        "\n".join([*expectation(assessment), *on_values(result, stage), *differences(assessment)])
    ]
    if "members" in result and has_enough_labels(result, "val"):
        rows = [(row["member"], row) for row in result["members"]]
        blocks += [_table("Member, cross-validated", rows, result, weight=".2f", seconds=".1f")]
    if has_enough_labels(result, stage):
        rows = [(result["method"], own_scores(result, stage)), *result["baselines"][stage].items()]
        usual = "Cross-validated" if "members" in result else "On the validation nodes"
        blocks += [_table("On the test nodes" if stage == "test" else usual, rows, result)]
        blocks += [] if assessment["estimate"] else [COMPARISON_ONLY]
    lines = [*result.get("leaks", ()), *result.get("notes", ()), *warnings(result, stage)]
    return printable("\n\n".join(filter(None, [*blocks, "\n".join(lines)])))


def expectation(assessment: Result) -> list[str]:
    """What the held-out labels say of the unlabelled nodes, the rankings of rare classes first."""
    if not assessment:
        return ["No label was held out, so there is no score; Auto estimates its own."]
    if not (estimate := assessment["estimate"]):
        return [f"There is no estimate for the unlabelled nodes. {assessment['withheld']}"]
    score = estimate["score"]
    value, low, high = (
        formatted(score, each) for each in [estimate["value"], *estimate["interval"]]
    )
    return [
        *map(ranking, assessment["top_ranked"]),
        f"Expected {TITLES[score]} on the unlabelled nodes: {value} "
        f"(95% interval {low} to {high}).",
        *assumptions(assessment),
    ]


def on_values(result: Result, stage: str) -> list[str]:
    """What a reader must know of the scores and the outputs for tags or a number."""
    task, lines = result.get("task"), []
    if task == "tags" and has_enough_labels(result, stage):
        lines.append("Average precision and ROC AUC are the means over the tags.")
    if task == "ranking":
        lines.append(RANKING)
        if stage == "val" and has_enough_labels(result, stage):
            lines.append("The scores below are for held-out cases among unlabelled nodes.")
    if task != "number":
        return lines
    if result.get("is_tamed"):
        lines.append(
            "The numbers have a heavy tail, so they are learned and scored on a logarithmic scale. "
            "A prediction is thus a typical value, and no mean."
        )
    if not result.get("has_intervals"):
        lines.append("Too few labels were held out for intervals, so low and high are blank.")
    elif result.get("assessment", {}).get(stage, {}).get("estimate"):
        lines.append("Nine in ten true values should lie between low and high.")
    else:
        lines.append(
            "Nine in ten held-out labels lie between low and high. For the other nodes, it may be "
            "fewer."
        )
    return lines


def ranking(top: Result) -> str:
    name, (low, high) = top["class"], top["interval"]
    nodes = (
        f"{top['count']:,} unlabelled nodes" if top["count"] > 1 else f"{top['share']:.0%} of nodes"
    )
    return (
        f"Of the {nodes} that rank highest for {name}, about {top['precision']:.0%} should be "
        f"{name} (95% interval {low:.0%} to {high:.0%}). By chance, {top['share']:.0%} would."
    )


def assumptions(assessment: Result) -> list[str]:
    """What the figures rest on, and the labels cannot confirm."""
    lines = []
    if shares := assessment.get("assumed_shares"):
        largest = sorted(shares, key=shares.get, reverse=True)
        named = listing([f"{shares[name]:.1%} {name}" for name in largest], 5)
        lines.append(
            f"These figures assume that the unlabelled nodes are {named}. A class that is rarer "
            "than that has a lower precision. To assume other shares, set class_shares."
        )
    if time := assessment.get("assumed_steady"):
        lines.append(f"These figures assume that what marks a class does not change with {time}.")
    return lines


def differences(assessment: Result) -> list[str]:
    """How the labelled nodes differ from the others, and how they were held out."""
    lines = []
    if found := assessment.get("differences"):
        lines.append(" ".join(["The labelled nodes do not look like a random sample.", *found]))
    if how := assessment.get("held_out"):
        lines.append(f"Labels were held out {how}.")
    return lines


def warnings(result: Result, stage: str) -> list[str]:
    """Sentences on baselines that win, and on classes that are never predicted."""
    method, own, lines = result["method"], own_scores(result, stage), []
    baselines = result["baselines"][stage] if has_enough_labels(result, stage) else {}
    score = score_of(result, stage)
    winners = [
        name for name, found in baselines.items() if found.get(score, -math.inf) > own[score]
    ]
    if winners:
        best = max(winners, key=lambda name: baselines[name][score])
        advice = "More labels may help" if "members" in result else "Try --model Auto"
        lines.append(
            f"A simple baseline wins: {best} has {formatted(score, baselines[best][score])} "
            f"{TITLES[score]}, and {method} {formatted(score, own[score])}. {advice}."
        )
    elif (
        "majority class" in baselines
        and not result["assessment"][stage].get("top_ranked")
        and own["acc"] <= baselines["majority class"]["acc"]
    ):
        lines.append(f"{method} is right no more often than always naming the majority class.")
    if (never := result.get("never_predicted")) and result.get("task") == "tags":
        lines.append(f"{method} gives no node the tag(s) {listing(never)}.")
    elif never:
        lines.append(
            f"{method} never predicts the class(es) {listing(never)}. If they matter, label more "
            "of them or set class_weight to balanced."
        )
    return lines


def own_scores(result: Result, stage: str) -> dict[str, float]:
    return {name: result[f"{stage}_{name}"] for name in TITLES if f"{stage}_{name}" in result}


def _table(title: str, rows: list[tuple[str, Result]], result: Result, **further: str) -> str:
    shown = target_of(result).shown_scores
    cells = [
        [
            name,
            *(formatted(key, row[key]) if key in row else "" for key in shown),
            *(format(row[key], form) for key, form in further.items()),
        ]
        for name, row in rows
    ]
    headers = [title, *(TITLES[key] for key in shown), *further]
    return tabulate(
        cells, headers, disable_numparse=True, colalign=["left", *["right"] * len(headers[1:])]
    )
