"""Pictures of an editing style, and of why it chose an edit's clips."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from skaldkit.cmve import NEWS, ROLES, SCORES, Style
from skaldkit.errors import OptionError
from skaldkit.timeline.edit import Edit
from skaldkit.widgets.plots.canvas import COLOURS, GREY, Picture, canvas


def plot_style(*styles: Style) -> Picture:
    """The weights and the pace of some styles, beside the paper's news style."""
    styles = (NEWS, *(style for style in styles if style != NEWS))
    figure, (roles, scores, pace) = canvas(10, 3.2, columns=3, width_ratios=[6, 5.2, 2.6])
    _bars(roles, [role.replace("previous ", "last\n") for role in ROLES], [style.e_w for style in styles])
    _bars(scores, SCORES, [style.s_w for style in styles])
    paces = [(style.shot_length_s, style.clips_per_sentence) for style in styles]
    _bars(pace, ["seconds\na shot", "clips a\nsentence"], paces)
    roles.set(title="Whom to show: $e_w$", ylabel="weight")
    scores.set(title="What belongs together: $s_w$")
    pace.set(title="Pace")
    names = ["news (the paper's weights)", *(style.name.replace("$", r"\$") for style in styles[1:])]
    figure.legend(roles.containers, names, loc="outside lower center", ncols=4, frameon=False)
    return figure


def plot_scores(edit: Edit, style: Style | None = None) -> Picture:
    """Each clip's four scores, weighted by the style that made the edit, and stacked."""
    clips = edit.clips
    if not set(SCORES) <= set(clips.columns):
        raise OptionError('This edit has no style scores. Assemble it with method="cmve", or with a style.')
    if (style := style or edit.style) is None:
        raise OptionError("This edit was saved before edits kept their style. Pass the one that made it.")
    figure, axes = canvas(10, 3)
    weighted = clips[list(SCORES)] * list(style.s_w)
    for name in SCORES:
        axes.bar(
            clips.index, weighted[name], bottom=weighted.cumsum(axis=1)[name] - weighted[name], label=name
        )
    openings = clips.drop_duplicates("sentence")
    for at in openings.index[1:]:
        axes.axvline(at - 0.5, color=GREY, linewidth=0.8)
    axes.set_xticks(openings.index, openings["sentence"])
    axes.set(xlabel="sentence, at its reference clip", ylabel="weighted score")
    figure.legend(loc="outside right center", frameon=False, reverse=True)
    return figure


def _bars(axes: Axes, labels: Sequence[str], values: Sequence[Sequence[float]]) -> None:
    width, places = 0.8 / len(values), np.arange(len(labels))
    for at, heights in enumerate(values):
        colour = COLOURS[(at - 1) % len(COLOURS)] if at else GREY
        axes.bar(places - 0.4 + (at + 0.5) * width, heights, width, color=colour)
    axes.set_xticks(places, labels, fontsize=9)
