"""A picture of beam search at work."""

from collections.abc import Sequence
from io import BytesIO
from string import ascii_lowercase
from textwrap import fill, shorten

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from skaldkit.coherence import SearchResult
from skaldkit.coherence.abilities import Array
from skaldkit.errors import OptionError, check_whole
from skaldkit.widgets.plots.canvas import COLOURS, canvas, legend_below, literal

MOST_ROWS = 64
MOST_LETTERED = 20
BEST, ALIVE, PRUNED = COLOURS[1], COLOURS[0], "#bdbdbd"

Prefix = tuple[int, ...]


def beam(
    result: SearchResult,
    upto: int | None = None,
    *,
    pictures: Sequence[Sequence[bytes]] | None = None,
    truth: Sequence[int] | None = None,
    sentences: Sequence[str] | None = None,
    text: Array | None = None,
) -> Figure:
    """The sequences kept at each position, best at the top, each joined to the one that it grew from.

    result: from `beam_search(..., history=True)`.
    upto: how many positions have been filled; all of them if left out.
    pictures: a JPEG for each position and candidate, to show under the tree.
    truth: the right column at each position. Sequences that are right so far get a green ring.
    sentences, text: what each position is to show, and the `[positions, k]` fits of its candidates.

    A narrow beam has each sequence's score written beside it, and any beam that of the best in its title.
    """
    if not result.history:
        raise OptionError("This result has no history. Search again with history=True.")
    positions = len(result.history)
    upto = positions if upto is None else upto
    check_whole("upto", upto, 1, positions)
    beams = [list(map(tuple, step.beam.tolist())) for step in result.history[:upto]]
    tallest = min(MOST_ROWS, max(len(step.beam) for step in result.history))
    heights = [3.3] + ([0.55 * len(pictures[0])] if pictures else [])
    figure, axes = canvas(8.5, sum(heights) + 1.2, rows=len(heights), squeeze=False, height_ratios=heights)

    tree = axes[0, 0]
    _tree(tree, beams, tallest, None if truth is None else tuple(map(int, truth)))
    counts = [f"\n{step.considered:,} tried, {len(step.beam):,} kept" for step in result.history[:upto]]
    counts += [""] * (positions - upto)
    labels = [f"shot {at + 1}{count if positions <= 7 else ''}" for at, count in enumerate(counts)]
    tree.set_xticks(range(positions), labels, fontsize=9)
    tree.set(xlim=(-0.5, positions - 0.5), ylim=(1.05 * tallest + 0.2, 0.8 - 0.05 * tallest))
    tree.set(yticks=[1, tallest], ylabel="rank")
    for label, colour in {"the best so far": BEST, "still in the beam": ALIVE, "pruned": PRUNED}.items():
        tree.plot([], [], "o-", color=colour, label=label)
    if truth is not None:
        tree.plot([], [], "o", color="white", mec=COLOURS[2], mew=2, label="the editor's, so far")
    legend_below(figure, tree, fontsize=9)
    best = " ".join(map(_name, beams[-1][0]))
    tree.set_title(
        f"the best so far is {best}, with a score of {result.history[upto - 1].scores[0]:.2f}", size=10
    )
    for at, step in enumerate(result.history[:upto] if tallest <= MOST_LETTERED else ()):
        for rank, score in enumerate(step.scores.tolist(), 1):
            ground = {"boxstyle": "square,pad=0.05", "color": "white", "alpha": 0.8}
            tree.annotate(
                f"{score:.2f}",
                (at, rank),
                (10, 0),
                textcoords="offset points",
                va="center",
                size=7,
                bbox=ground,
            )
    if pictures:
        _candidates(axes[1, 0], pictures, beams[-1][0], text)
    if sentences:
        words = axes[-1, 0].secondary_xaxis("top")
        words.set_xticks(
            range(positions), [literal(fill(shorten(each, 60), 20)) for each in sentences], size=9
        )
        words.spines["top"].set_visible(False)
    return figure


def _tree(axes: Axes, beams: list[list[Prefix]], tallest: int, truth: Prefix | None) -> None:
    alive = {sequence[:length] for sequence in beams[-1] for length in range(1, len(beams) + 1)}
    ranks = {prefix: rank for kept in beams for rank, prefix in enumerate(kept, 1)}
    lettered = tallest <= MOST_LETTERED
    size = 10.5 if lettered else 4
    for prefix, rank in ranks.items():
        if rank > tallest:
            continue
        at = len(prefix) - 1
        layer = (prefix in alive) + (prefix == beams[-1][0][: at + 1])
        colour = [PRUNED, ALIVE, BEST][layer]
        if at:
            axes.plot(
                [at - 1, at], [ranks[prefix[:-1]], rank], color=colour, lw=0.7 + 0.7 * layer, zorder=layer
            )
        axes.plot(at, rank, "o", color=colour, markersize=size, zorder=3 + layer)
        if truth and prefix == truth[: at + 1]:
            axes.plot(at, rank, "o", color="none", mec=COLOURS[2], mew=2, markersize=size + 6, zorder=6)
        if lettered:
            ink = "white" if layer else "black"
            axes.text(at, rank, _name(prefix[-1]), color=ink, ha="center", va="center", size=8, zorder=7)


def _candidates(axes: Axes, pictures: Sequence[Sequence[bytes]], best: Prefix, text: Array | None) -> None:
    for at, offered in enumerate(pictures):
        for column, jpeg in enumerate(offered):
            box = (at - 0.3, at + 0.3, column + 0.45, column - 0.45)
            axes.imshow(Image.open(BytesIO(jpeg)), extent=box, aspect="auto")
            if text is not None:
                axes.text(at + 0.33, column, f"fit\n{text[at][column]:.1f}", va="center", size=7)
    for at, column in enumerate(best):
        axes.add_patch(Rectangle((at - 0.3, column - 0.45), 0.6, 0.9, fill=False, color=BEST, linewidth=4))
    count = len(pictures[0])
    axes.set_yticks(range(count), [_name(column) for column in range(count)])
    axes.set(xlim=(-0.5, len(pictures) - 0.5), ylim=(count - 0.45, -0.55), xticks=[], ylabel="candidate")
    axes.spines[:].set_visible(False)


def _name(column: int) -> str:
    return ascii_lowercase[column] if column < len(ascii_lowercase) else str(column)
