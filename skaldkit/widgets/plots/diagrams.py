"""A diagram of a computation, with the shape of what each step gives."""

from collections.abc import Mapping
from textwrap import fill

from matplotlib.figure import Figure

from skaldkit.errors import OptionError
from skaldkit.widgets.plots.canvas import COLOURS, canvas, literal


def diagram(steps: Mapping[str, str], *, learned: tuple[str, ...] = ()) -> Figure:
    """Boxes from left to right, each over the shape of its result. The `learned` steps are orange."""
    if not steps:
        raise OptionError('A diagram needs a step, as in {"mean": "[batch, dim]"}.')
    figure, axes = canvas(min(9.6, 1.7 * len(steps)), 1.45)
    for at, (name, shape) in enumerate(steps.items()):
        colour = COLOURS[name in learned]
        axes.bar(at, 0.55, 0.82, 0.42, color=(colour, 0.12), edgecolor=colour)
        axes.text(at, 0.695, literal(fill(name, 15)), ha="center", va="center", size=9)
        axes.text(at, 0.34, literal(fill(shape, 18)), ha="center", va="top", size=8, family="monospace")
        if at:
            axes.annotate("", (at - 0.39, 0.695), (at - 0.61, 0.695), arrowprops={"arrowstyle": "->"})
    axes.set(xlim=(-0.5, len(steps) - 0.5), ylim=(0, 1))
    axes.set_axis_off()
    return figure
