"""A benchmark's table as a paper prints it."""

import pandas as pd
from pylatexenc.latexencode import unicode_to_latex

_LEGEND = "W: warm-up, R: ramp alone, A: alignment, S: feature scaling."


def initials(safeguards: pd.Series) -> str:
    """The safeguards of a row's cells in short, as in `WAS`; cell by cell if they differ."""
    cells = [
        "–"
        if text == "none"
        else "".join(
            dict.fromkeys(name[0].upper() for name in text.replace(" / ", ", ").split(", "))
        )
        for text in safeguards.dropna()
    ]
    return " / ".join(cells if len(set(cells)) > 1 else cells[:1])


def latex_table(cells: pd.DataFrame) -> str:
    """A `tabular` for the package booktabs, with each column's best mean in bold.

    Each of the `cells` has a `row`, a `column`, a `mean`, a `std`, its `safeguards`, and counts of
    the runs that `failed` and that ended `in_warmup`.
    """
    shown = (100 * cells["mean"]).round(1)
    cells = cells.assign(is_best=shown == shown.groupby(cells.column).transform("max"))
    columns = list(cells.column.unique())
    lines = [_line(["Method", "Safeguards", *map(_text, columns)]), r"\midrule"]
    for name, own in cells.groupby("row", sort=False):
        texts = {cell["column"]: _cell(cell) for cell in own.to_dict("records")}
        guards = _text(initials(own.safeguards))
        lines.append(_line([_text(str(name)), guards, *(texts.get(c, "") for c in columns)]))
    notes = [_LEGEND]
    if cells.in_warmup.any():
        notes.append(r"$^{\dagger n}$: $n$ runs kept an epoch from before the regularizer set in.")
    if cells.failed.any():
        notes.append(r"$^{*n}$: $n$ runs failed, and are left out.")
    footer = [
        _line([rf"\multicolumn{{{len(columns) + 2}}}{{l}}{{\footnotesize {n}}}"]) for n in notes
    ]
    head = [
        "% Needs \\usepackage{booktabs}.",
        rf"\begin{{tabular}}{{ll{'c' * len(columns)}}}",
        r"\toprule",
    ]
    return "\n".join([*head, *lines, r"\bottomrule", *footer, r"\end{tabular}", ""])


def _cell(cell: dict) -> str:
    text = "--" if pd.isna(cell["mean"]) else f"{100 * cell['mean']:.1f}"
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


def _line(texts: list[str]) -> str:
    return " & ".join(texts) + r" \\"
