"""Pictures of a rating study."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib import colormaps
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from skaldkit.experiments.studies.analysis import NEITHER
from skaldkit.experiments.studies.ratings import Cleaned, complete
from skaldkit.widgets.plots.canvas import COLOURS, GREY, canvas, literal


def rater_grid(answers: pd.DataFrame, cleaned: Cleaned) -> Figure:
    """Each rater's rating of each video, from the worst to the best and then the golden. A panel a question."""
    questions, colours = complete(answers).groupby("question"), colormaps["viridis"].resampled(5)
    height = len(questions) * (1 + 0.17 * len(cleaned.raters))
    figure, axes = canvas(9, height, rows=len(questions), squeeze=False)
    for each, (question, own) in zip(axes[:, 0], questions, strict=True):
        grid = own.pivot_table("rating", "rater", "video").reindex(cleaned.raters.index)
        golden = grid.columns.isin(own.loc[own["golden"] != "", "video"])
        grid = grid.iloc[:, np.lexsort((grid.mean(), golden))]
        image = each.imshow(grid, aspect="auto", cmap=colours, vmin=0.5, vmax=5.5, interpolation="nearest")
        each.axvline((~golden).sum() - 0.5, color=COLOURS[1], linewidth=2)
        each.set_yticks(range(len(grid)), grid.index.map(literal), fontsize=8)
        for label, kept in zip(each.get_yticklabels(), cleaned.raters["kept"], strict=True):
            label.set_color("black" if kept else COLOURS[1])
        each.set_xticks([])
        each.set_title(literal(question), fontsize=10)
    each.set_xlabel("videos from worst to best, golden ones after the line; discarded raters in orange")
    figure.colorbar(image, ax=axes, ticks=range(1, 6), label="rating")
    return figure


def preference_shares(shares: pd.DataFrame) -> Figure:
    """The result of `experiments.preferences`, with its intervals."""
    questions = shares.groupby("question")
    figure, axes = canvas(7, 0.4 + 1.4 * len(questions), rows=len(questions), squeeze=False, sharex=True)
    for each, (question, own) in zip(axes[:, 0], questions, strict=True):
        names = own.index.get_level_values("preferred")
        colours = [GREY if name == NEITHER else COLOURS[at % len(COLOURS)] for at, name in enumerate(names)]
        errors = np.abs(own[["low", "high"]].to_numpy().T - own["share"].to_numpy())
        each.barh(list(map(literal, names)), own["share"], xerr=errors, color=colours, capsize=3)
        each.set(xlim=(0, 1), ylim=(len(names) - 0.5, -0.5), title=literal(question))
    each.set_xlabel("share of its pairs in which it was preferred, with 95% interval")
    return figure


def editors_by_topic(cleaned: Cleaned) -> Figure:
    """Each editor's mean rating on each topic. Lines that are not parallel hint at an interaction."""
    table = cleaned.ratings.assign(
        **{name: cleaned.ratings[name].map(literal) for name in ["topic", "editor"]}
    )
    questions = table.groupby("question")
    figure, axes = canvas(7, 2.8 * len(questions), rows=len(questions), squeeze=False)
    for each, (question, own) in zip(axes[:, 0], questions, strict=True):
        palette = sns.color_palette(COLOURS, own["editor"].nunique())
        own = own.sort_values(["topic", "editor"])
        sns.pointplot(own, x="topic", y="rating", hue="editor", palette=palette, dodge=0.15, seed=0, ax=each)
        each.set(ylim=(1, 5), title=literal(question), ylabel="mean rating, with 95% interval")
    return figure


def predicted_ratings(ratings: ArrayLike, predictions: Mapping[str, ArrayLike]) -> Figure:
    """Each way of predicting ratings against the ratings themselves. A perfect one is on the diagonal."""
    figure, axes = canvas(3 * len(predictions), 3.2, columns=len(predictions), squeeze=False, sharey=True)
    for each, (name, predicted) in zip(axes[0], predictions.items(), strict=True):
        each.plot([1, 5], [1, 5], color=GREY, linewidth=1)
        each.scatter(*np.broadcast_arrays(ratings, predicted), s=12, alpha=0.6)
        each.set(
            title=literal(name), xlabel="mean rating", aspect="equal", xticks=range(1, 6), yticks=range(1, 6)
        )
    axes[0, 0].set_ylabel("predicted")
    return figure
