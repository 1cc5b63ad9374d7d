"""What a run's result says about the method, in a table and in plain words."""

from typing import Any

from tabulate import tabulate

from graph_reg.metrics.scores import TITLES, headline
from graph_reg.tables.table import listing

Result = dict[str, Any]


def describe(result: Result) -> str:
    """Any members, the comparison with the baselines, and the verdict."""
    stage = "test" if "test" in result.get("baselines", {}) else "val"
    blocks = []
    if "members" in result:
        rows = [(row["member"], row) for row in result["members"]]
        blocks.append(_table("Member, cross-validated", rows, result, weight=".2f", seconds=".1f"))
    if baselines := result.get("baselines", {}).get(stage):
        rows = [(result["method"], own_scores(result, stage)), *baselines.items()]
        usual = "Cross-validated" if "members" in result else "On the validation nodes"
        blocks.append(_table("On the test nodes" if stage == "test" else usual, rows, result))
    lines = [*result.get("notes", ()), *expectation(result, stage), *warnings(result, stage)]
    return "\n\n".join(filter(None, [*blocks, "\n".join(lines)]))


def speaks_for_others(result: Result, stage: str) -> bool:
    """Whether that stage's scores estimate those on the unlabelled nodes."""
    is_sample = not result.get("chosen_labels") and "class_shares" not in result
    if stage == "test":  # A test that the user has marked is not drawn from the chosen nodes.
        return is_sample or result["data"].get("split") is not None
    return is_sample and result.get("estimate", True) is not None


def expectation(result: Result, stage: str) -> list[str]:
    """What the scores say of the unlabelled nodes, if that needs saying."""
    is_fair = speaks_for_others(result, stage)
    if result.get("chosen_labels") and not is_fair and own_scores(result, stage):
        return [
            "The labelled nodes are no random sample, so these scores do not tell how good the "
            "other predictions are. To measure that, label some random nodes and run graph-reg "
            "test with them."
        ]
    if "class_shares" in result and not is_fair:
        return [
            "With class_shares, the labels are taken to have other shares than the rest, so these "
            "scores do not tell how good the predictions are. To measure that, label some random "
            "nodes and run graph-reg test with them."
        ]
    if estimate := result.get("estimate"):
        low, high = estimate["interval"]
        return [
            f"Expected {TITLES[estimate['score']]} on the unlabelled nodes: "
            f"{estimate['value']:.1%} (95% interval {low:.1%} to {high:.1%})."
        ]
    if "estimate" in result and not is_fair:
        return ["There are too few labels a class to say how good the predictions are."]
    no_score = "No label was held out, so there is no score; Auto estimates its own."
    return [] if own_scores(result, stage) else [no_score]


def warnings(result: Result, stage: str) -> list[str]:
    """Sentences on baselines that win, and on classes that are never predicted."""
    method, own, lines = result["method"], own_scores(result, stage), []
    baselines = result.get("baselines", {}).get(stage, {})
    score = headline(result["num_classes"]) if "roc_auc" in own else "acc"
    winners = [name for name, found in baselines.items() if found[score] > own[score]]
    if winners:
        best = max(winners, key=lambda name: baselines[name][score])
        advice = "More labels may help" if "members" in result else "Try --model Auto"
        lines.append(
            f"A simple baseline wins: {best} has {baselines[best][score]:.1%} {TITLES[score]}, and "
            f"{method} {own[score]:.1%}. {advice}."
        )
    elif baselines and own["acc"] <= baselines["majority class"]["acc"]:
        lines.append(f"{method} is right no more often than always naming the majority class.")
    if never := result.get("never_predicted"):
        lines.append(
            f"{method} never predicts the class(es) {listing(never)}. If they matter, label more "
            "of them or set class_weight to balanced."
        )
    return lines


def own_scores(result: Result, stage: str) -> dict[str, float]:
    return {name: result[f"{stage}_{name}"] for name in TITLES if f"{stage}_{name}" in result}


def _table(title: str, rows: list[tuple[str, Result]], result: Result, **further: str) -> str:
    shown = ["acc", "balanced_acc"]
    if result["num_classes"] == 2:
        shown += ["roc_auc", "average_precision"]
    formats = dict.fromkeys(shown, ".1%") | further
    cells = [
        [name, *(format(row[key], form) if key in row else "" for key, form in formats.items())]
        for name, row in rows
    ]
    headers = [title, *(TITLES.get(key, key) for key in formats)]
    return tabulate(
        cells, headers, disable_numparse=True, colalign=["left", *["right"] * len(formats)]
    )
