"""The house style of pictures. Nothing here touches pyplot's global state."""

import io
import math
import warnings
from typing import Any

from matplotlib import font_manager, rc_context
from matplotlib.figure import Figure

_MAX_COLUMNS = 4


def new_figure(
    panels: int = 1, size: tuple[float, float] = (4.6, 3.6), **shared: Any
) -> tuple[Figure, list[Any]]:
    """A figure with so many axes in the house style; `size` is that of one, in inches."""
    rows, columns = math.ceil(panels / _MAX_COLUMNS), min(panels, _MAX_COLUMNS)
    figure = Figure((size[0] * columns, size[1] * rows), dpi=120, layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for axis in axes:
        axis.spines[["top", "right"]].set_visible(False)
    for axis in axes[panels:]:
        axis.remove()
    return figure, axes[:panels]


def literal(text: object) -> str:
    """A user's text, with nothing in it read as mathematics."""
    return str(text).replace("$", r"\$")


def fonts_for(text: str) -> list[str] | None:
    """Installed fonts that together have all letters of a user's text, if there are such."""
    missing = set(map(ord, text))
    names: list[str] = []
    for font in sorted(font_manager.fontManager.ttflist, key=lambda f: f.name != "DejaVu Sans"):
        if not missing:
            break
        letters = font_manager.get_font(font.fname).get_charmap().keys()
        if missing & letters and not font.name.startswith("Last Resort"):
            missing, names = missing - letters, [*names, font.name]
    return None if missing else names


def file_content(figure: Figure, format: str = "png") -> bytes:
    """The figure as a PNG or a PDF file."""
    buffer = io.BytesIO()
    # Publishers refuse matplotlib's usual Type 3 fonts.
    with warnings.catch_warnings(), rc_context({"pdf.fonttype": 42}):
        warnings.filterwarnings("ignore", "Glyph .* missing")  # Class names come in any script.
        figure.savefig(buffer, format=format)
    return buffer.getvalue()
