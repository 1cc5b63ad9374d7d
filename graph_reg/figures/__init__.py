"""Pictures: numbers in, a matplotlib figure out. Nothing here touches pyplot's global state."""

import io
import warnings
from typing import Any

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


def png(figure: Figure) -> bytes:
    """The figure as a PNG file's content."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # Class names come in any script.
        figure.savefig(buffer, format="png")
    return buffer.getvalue()
