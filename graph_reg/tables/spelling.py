"""The ways in which one id, label or gap gets written."""

from decimal import Decimal

import pandas as pd

MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "-", "?", "\\n", "."]
MISSING += ["unknown", "missing", "--", "–", "—"]
# As in #REF!, #¿NOMBRE?, #Н/Д and LibreOffice's Err:502. A few languages have a word for #N/A.
_ERROR_CELL = (
    r"#[^\sa-z]+[!?]|#[^\s\d]/[^\s\d]( .*)?|#{3,}|Err:\d+"
    "|#(NV|YOK|HIÁNYZIK|NENÍ_K_DISPOZICI|NEDOSTUPNÝ|GETTING_DATA)"
)
# As R, Java and spreadsheets write a number. 1e5 may well be an id of its own.
_SCIENTIFIC = r"-?\d([.,]\d+[eE]\+?|[eE]\+)"
# Spreadsheets round from twelve digits on, and C's %g to six.
ROUNDED = rf"{_SCIENTIFIC}(1[1-9]|[2-9]\d)|-?\d\.\d{{5}}e\+(0[6-9]|10)"


def folded(text: pd.Series) -> pd.Series:
    """Text without regard to letter case, or to how its accents and widths are encoded."""
    if text.str.isascii().all():
        return text.str.lower()
    return text.str.normalize("NFKC").str.casefold()


def in_digits(text: pd.Series) -> pd.Series:
    """7 for 7.0, and 100000 for 1e+05."""
    is_scientific = text.str.fullmatch(rf"{_SCIENTIFIC}(0?\d|10)")
    if is_scientific.any():
        is_scientific &= ~text.str.fullmatch(ROUNDED)
        numbers = text[is_scientific].str.replace(",", ".").map(Decimal)
        text = text.mask(is_scientific, numbers.map(lambda number: f"{number.normalize():f}"))
    return text.str.replace(r"^(-?\d+)[.,]0{1,2}$", r"\1", regex=True)


def canonical(text: pd.Series) -> pd.Series:
    """One spelling for an id or a label, whatever a spreadsheet or an export has made of it."""
    text = in_digits(folded(text)).str.replace(r"^'+([=+\-@])", r"\1", regex=True)
    return text.str.replace(r"^\+?0*(\d+)$", r"\1", regex=True)


def are_error_cells(text: pd.Series) -> pd.Series:
    """Whether each is what a spreadsheet shows for a formula that failed, in any language."""
    return text.str.fullmatch(_ERROR_CELL)
