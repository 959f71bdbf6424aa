"""A picture of what the curation filters measure."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from skaldkit.display import count
from skaldkit.experiments.data.curation import FILTERS, Curation, curate
from skaldkit.widgets.plots.canvas import COLOURS, canvas, legend_below

MOST_DOTS = 2000
# For each filter: the column that it reads, what that means, and the argument of `curate` that sets it.
MEASURES = {
    "single take": ("takes", "takes in the video", "fewest_takes"),
    "talking head": ("talking", "share of the video that seems to be talk", "most_talking"),
    "short": ("take_s", "seconds", "shortest_s"),
    "static": ("take_motion", "motion", "least_motion"),
    "text": ("take_text", "text share", "most_text"),
    "low variance": ("variance", "variance of the video's embeddings", "low_variance_share"),
}


def filters(curation: Curation, **limits: float) -> Figure:
    """A dot for each take under each filter. `limits` are those that `curate` was given."""
    limits = (curate.__kwdefaults__ or {}) | limits
    shots = curation.takes.assign(takes=curation.takes.groupby("source")["take"].transform("size"))
    shots = shots.iloc[:: -(-len(shots) // MOST_DOTS)]
    heights = np.random.default_rng(0).uniform(-1, 1, len(shots))
    figure, axes = canvas(8.5, 3.2, rows=2, columns=3)
    figure.get_layout_engine().set(hspace=0.12, wspace=0.06)
    fates, dropped = shots["dropped_by"], curation.report["dropped"]
    for at, (each, name) in enumerate(zip(axes.flat, FILTERS, strict=True)):
        column, label, limit = MEASURES[name]
        for meaning, (colour, chosen) in {
            "passes": (COLOURS[0], ~fates.isin(FILTERS[: at + 1])),
            "dropped here": (COLOURS[1], fates == name),
            "dropped earlier": ("#c8c8c8", fates.isin(FILTERS[:at])),
        }.items():
            each.scatter(shots.loc[chosen, column], heights[chosen], 18, colour, label=meaning)
        if name != "low variance":  # which drops a share of the videos, wherever they lie
            each.axvline(limits[limit], color="black", linestyle=":", linewidth=1.2)
        if name == "static":
            each.set_xscale("symlog", linthresh=0.01)
            each.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
            each.set_xlim(-0.001, 1.3 * max(0.1, shots[column].max()))
        each.set_title(f"{name}: drops {count(dropped[name], 'take')}", fontsize=10, pad=3)
        each.set_xlabel(label, fontsize=8)
        each.set(yticks=[], ylim=(-1.4, 1.4))
        each.tick_params(labelsize=8)
        each.spines["left"].set_visible(False)
    legend_below(figure, each)
    return figure
