"""A benchmark's table as a paper prints it."""

from itertools import groupby
from typing import Any

import pandas as pd
from pylatexenc.latexencode import unicode_to_latex

_LEGEND = "W: warm-up, R: ramp alone, A: alignment, S: feature scaling."


def initials(safeguards: pd.Series) -> str:
    """The safeguards of a row's cells in short, as in `W+A+S`; cell by cell if they differ."""
    names = {"W": "warm-up", "R": "ramp", "A": "alignment", "S": "scaling"}
    cells = [
        "+".join(k for k, name in names.items() if name in text) or "none" for text in safeguards
    ]
    return " / ".join(cells if len(set(cells)) > 1 else cells[:1])


def latex_table(cells: pd.DataFrame, setting: str = "") -> str:
    """A `tabular` for the package booktabs, with each column's best mean in bold.

    Args:
        cells: Each has its `row`, `dataset` and `value`, its `mean` and `std`, its `safeguards`,
            and counts of the runs that `failed` and that ended `in_warmup`.
        setting: What the values are those of, if a data set has a column for each.
    """
    cells = cells.assign(shown=[round(100 * mean, 1) for mean in cells["mean"].tolist()])
    by_column = cells.groupby(["dataset", "value"], sort=False).shown
    cells = cells.assign(is_best=cells.shown == by_column.transform("max"))
    columns = list(dict.fromkeys(zip(cells.dataset, cells.value, strict=True)))
    lines = [
        r"% Needs \usepackage{booktabs}.",
        rf"\begin{{tabular}}{{ll{'c' * len(columns)}}}",
        r"\toprule",
        *_header(columns, setting),
        r"\midrule",
    ]
    for name, own in cells.groupby("row", sort=False):
        texts = {(cell["dataset"], cell["value"]): _cell(cell) for cell in own.to_dict("records")}
        figures = [texts.get(column, "") for column in columns]
        lines.append(_line([_text(str(name)), initials(own.safeguards), *figures]))
    notes = [_LEGEND]
    if cells.in_warmup.any():
        notes.append(r"$^{\dagger n}$: $n$ runs kept an epoch from before the regularizer set in.")
    if cells.failed.any():
        notes.append(r"$^{*n}$: $n$ runs failed, and are left out.")
    footer = [_line([_span(len(columns) + 2, "l", rf"\footnotesize {note}")]) for note in notes]
    return "\n".join([*lines, r"\bottomrule", *footer, r"\end{tabular}", ""])


def _header(columns: list[tuple[str, str]], setting: str) -> list[str]:
    datasets, values = zip(*columns, strict=True)
    if not setting:
        return [_line(["Method", "Safeguards", *map(_text, datasets)])]
    spans = [_span(len(list(own)), "c", _text(name)) for name, own in groupby(datasets)]
    below = [_span(2, "r", _text(setting)), *map(_text, values)]
    return [_line(["Method", "Safeguards", *spans]), _line(below)]


def _cell(cell: dict[Any, Any]) -> str:
    text = "--" if pd.isna(cell["shown"]) else f"{cell['shown']:.1f}"
    text = rf"\textbf{{{text}}}" if cell["is_best"] else text
    if pd.notna(cell["std"]):
        text += rf" $\pm$ {100 * cell['std']:.1f}"
    counts = {r"\dagger": cell["in_warmup"], "*": cell["failed"]}
    marks = " ".join(f"{mark}{count}" for mark, count in counts.items() if count)
    return text + (f"$^{{{marks}}}$" if marks else "")


def _text(label: str) -> str:
    text = unicode_to_latex(" ".join(label.split()), unknown_char_warning=False)
    # At the start of a line, these would be read as an argument of the \\ before it.
    return "{}" + text if text.startswith(("[", "*")) else text


def _span(columns: int, alignment: str, text: str) -> str:
    return rf"\multicolumn{{{columns}}}{{{alignment}}}{{{text}}}"


def _line(texts: list[str]) -> str:
    return " & ".join(texts) + r" \\"
