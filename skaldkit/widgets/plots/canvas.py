"""The figure that every plot is drawn on."""

from io import BytesIO
from typing import Any

from matplotlib.figure import Figure

# Okabe and Ito's colours, which people with any common colour blindness can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
GREY = "#8c8c8c"


class Picture(Figure):
    """A figure that pyplot does not hold on to. Its white ground keeps it readable in a dark theme."""

    def png(self) -> bytes:
        buffer = BytesIO()
        self.savefig(buffer, format="png", facecolor="white")
        return buffer.getvalue()

    def _repr_png_(self) -> bytes:
        return self.png()


def canvas(width: float = 7, height: float = 3, *, rows: int = 1, columns: int = 1, **options: Any) -> Any:
    """`(figure, axes)`, as from `pyplot.subplots`, with sizes in inches."""
    figure = Picture(figsize=(width, height), dpi=100, layout="constrained")
    axes = figure.subplots(rows, columns, **options)
    for each in figure.axes:
        each.spines[["top", "right"]].set_visible(False)
        each.set_prop_cycle(color=COLOURS)
    return figure, axes


def legend_below(figure: Figure, axes: Any, **options: Any) -> None:
    """The legend of `axes`, where it can cover no data."""
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(
        handles, labels, loc="outside lower center", ncols=min(4, len(labels)), frameon=False, **options
    )


def literal(text: object) -> str:
    """A user's text as a label, kept from matplotlib's typesetting of $maths$."""
    return str(text).replace("$", r"\$")
