"""Pictures of training: what a scorer is shown, and what it learns."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter
from numpy.typing import ArrayLike

from skaldkit.errors import OptionError
from skaldkit.widgets.plots.canvas import COLOURS, canvas, literal

SMOOTHING = 0.05  # the share of a stage's steps that a curve is averaged over
LEAST_LOSS = 1e-5  # where a logarithmic axis ends


def sequences(rows: Mapping[str, Sequence[np.ndarray]], marked: Collection[tuple[str, int]] = ()) -> Figure:
    """Named rows of `[height, width, 3]` pictures. Those `marked` by row and place get an orange frame."""
    longest = max(map(len, rows.values()))
    figure, axes = canvas(8, 0.1 + 4.2 * len(rows) / longest, rows=len(rows), columns=longest, squeeze=False)
    for line, (name, pictures) in zip(axes, rows.items(), strict=True):
        for at, each in enumerate(line):
            if at < len(pictures):
                each.imshow(pictures[at], aspect="auto")
            each.set(xticks=[], yticks=[])
            each.spines[:].set(visible=(name, at) in marked, color=COLOURS[1], linewidth=4)
        line[0].set_ylabel(literal(name), rotation=0, ha="right", va="center")
    return figure


def curves(history: pd.DataFrame, steps: Mapping[str, int] | None = None) -> Figure:
    """The terms of the loss in `run.history`, a panel a stage. `steps` says how long a stage will be."""
    if history.empty:
        raise OptionError("This history has no steps to draw. Train first.")
    stages = history.groupby("stage", sort=False)
    figure, axes = canvas(max(6.5, 4.6 * len(stages)), 2.8, columns=len(stages), squeeze=False)
    for each, (stage, own) in zip(axes[0], stages, strict=True):
        terms = (
            own.set_index("step").drop(columns=["stage", "loss"], errors="ignore").dropna(axis=1, how="all")
        )
        smooth = terms.rolling(1 + int(SMOOTHING * len(terms)), min_periods=1, center=True).mean()
        for name in terms:
            (line,) = each.plot(smooth[name].clip(lower=LEAST_LOSS), label=name)
            each.plot(terms[name].clip(lower=LEAST_LOSS), color=line.get_color(), alpha=0.25, linewidth=0.8)
        if terms.max(axis=None) > 100 * terms.min(axis=None):
            each.set_yscale("log")
            each.yaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
        each.set(xlim=(0, (steps or {}).get(str(stage), terms.index.max())), xlabel="step", title=stage)
        each.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1), handlelength=1, borderaxespad=0)
    axes[0, 0].set_ylabel("loss")
    return figure


def distributions(panels: Mapping[str, Mapping[str, ArrayLike]], label: str, **shared: bool) -> Figure:
    """A panel for each name, with a histogram for each of its named sets of values. It takes `sharex=True`."""
    figure, axes = canvas(
        max(6.5, min(9.6, 4.3 * len(panels))), 2.9, columns=len(panels), squeeze=False, **shared
    )
    for each, (title, groups) in zip(axes[0], panels.items(), strict=True):
        values = {literal(name): np.asarray(own) for name, own in groups.items()}
        palette = sns.color_palette(COLOURS, len(values))
        sns.histplot(values, bins=40, element="step", palette=palette, ax=each)
        sns.move_legend(each, "upper center", bbox_to_anchor=(0.5, -0.25), ncols=2, frameon=False, fontsize=9)
        each.set(title=literal(title), xlabel=label, ylabel="count")
    return figure
