"""The house style of pictures. Nothing here touches pyplot's global state."""

import io
import warnings
from typing import Any

from matplotlib import font_manager
from matplotlib.figure import Figure


def new_figure(
    columns: int = 1, size: tuple[float, float] = (4.6, 3.6), **shared: Any
) -> tuple[Figure, list[Any]]:
    """A figure with a row of axes in the house style; `size` is that of one, in inches."""
    figure = Figure((size[0] * columns, size[1]), dpi=120, layout="constrained")
    axes = list(figure.subplots(1, columns, squeeze=False, **shared)[0])
    for axis in axes:
        axis.spines[["top", "right"]].set_visible(False)
    return figure, axes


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


def png(figure: Figure) -> bytes:
    """The figure as a PNG file's content."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # Class names come in any script.
        figure.savefig(buffer, format="png")
    return buffer.getvalue()
