"""Pictures of footage: where it is cut, what is embedded, and how alike its shots are."""

from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image

from skaldkit.errors import OptionError
from skaldkit.footage.library import Library
from skaldkit.timeline.edit import Edit
from skaldkit.timeline.storyboard import picture_of
from skaldkit.widgets.plots.canvas import COLOURS, GREY, canvas, literal

MOST_THUMBNAILS = 15


def timeline(library: Library, shots: pd.DataFrame) -> Figure:
    """Rows of `library.shots` on each file's clock. The parts of one take have one colour."""
    if shots.empty:
        raise OptionError("There are no shots to draw. Pass some rows of library.shots.")
    files = shots.groupby("path")
    figure, axes = canvas(9, 0.7 + 0.62 * len(files))
    longest_s = shots["end_s"].max()
    for row, (_, own) in enumerate(files):
        colours = np.array(COLOURS)[own["take"].factorize()[0] % 2 * 4]
        colours = np.where(own["kind"] == "picture", colours, GREY)
        lengths_s = own["end_s"] - own["start_s"]
        axes.barh(row, lengths_s, 0.86, own["start_s"], color=colours, edgecolor="white")
        roomy = own[lengths_s > longest_s / MOST_THUMBNAILS]
        for jpeg, shot in zip(library.thumbnails(roomy.index), roomy.itertuples(), strict=True):
            middle_s, half_s = (shot.start_s + shot.end_s) / 2, 0.46 * longest_s / MOST_THUMBNAILS
            box = (middle_s - half_s, middle_s + half_s, row + 0.24, row - 0.24)
            axes.imshow(_decoded(jpeg), extent=box, aspect="auto", zorder=2)
    axes.set_yticks(range(len(files)), [literal(Path(str(path)).name) for path in files.groups])
    axes.set(xlim=(0, longest_s), ylim=(len(files) - 0.5, -0.5), xlabel="seconds")
    return figure


def filmstrip(library: Library, shot_id: str, count: int = 5) -> Figure:
    """Evenly spaced frames of a shot."""
    frames = library.frames(shot_id, count)
    figure, axes = canvas(
        8, 8 / count * frames.shape[1] / frames.shape[2] + 0.1, columns=count, squeeze=False
    )
    for each, frame in zip(axes[0], frames, strict=True):
        each.imshow(frame)
        each.set_axis_off()
    return figure


def cosines(embeddings: Mapping[str, np.ndarray], groups: Sequence[str]) -> Figure:
    """For each kind of unit `[shots, dim]` embedding, all pairs' cosines. `groups` names each shot's file."""
    figure, axes = canvas(4.2 * len(embeddings), 3.7, columns=len(embeddings), squeeze=False, sharey=True)
    places = pd.Series(range(len(groups))).groupby(list(groups), sort=False)
    names, middles = list(map(literal, places.mean().index)), places.mean()
    for each, (title, rows) in zip(axes[0], embeddings.items(), strict=True):
        image = each.imshow(np.asarray(rows) @ np.asarray(rows).T, vmin=-1, vmax=1, cmap="RdBu_r")
        for edge in places.max() + 0.5:
            each.axhline(edge, color="black", linewidth=0.5)
            each.axvline(edge, color="black", linewidth=0.5)
        each.set_xticks(middles, names, rotation=45, ha="right")
        each.set_yticks(middles, names)
        each.set_title(title)
    figure.colorbar(image, ax=axes, label="cosine")
    return figure


def cut_coherence(edit: Edit) -> Figure:
    """The coherence of each cut, between pictures of the clips that it joins."""
    if edit.weakest_cut is None:
        raise OptionError("This edit has no scored cut. It needs two clips, and sk.rescore after a swap.")
    count, scores = len(edit.timeline), edit.clips["coherence"]
    figure, (axes, strip) = canvas(9, 2.8, rows=2, sharex=True, height_ratios=[2, 5 / max(count, 5)])
    colours = [COLOURS[at == edit.weakest_cut] for at in scores.index]
    axes.bar(scores.index - 0.5, scores, 0.4, color=colours)
    axes.set_ylabel("coherence")
    for at, clip in enumerate(edit.timeline[: 5 * MOST_THUMBNAILS]):
        strip.imshow(_decoded(picture_of(clip)), extent=(at - 0.48, at + 0.48, 1, 0), aspect="auto")
    strip.set(xlim=(-0.5, count - 0.5), yticks=[], xlabel="clip")
    strip.set_xticks(range(0, count, -(-count // 20)))
    strip.spines[:].set_visible(False)
    return figure


def chances(panels: Mapping[str, np.ndarray], sentences: Sequence[str], pictures: Sequence[bytes]) -> Figure:
    """For each name, the `[sentences, shots]` chances that a sentence is at a shot, over the shots' JPEGs."""
    ratios = [len(sentences)] * len(panels) + [2]
    figure, axes = canvas(
        9.6, 0.24 * sum(ratios) + 0.4 * len(panels), rows=len(ratios), sharex=True, height_ratios=ratios
    )
    for each, (title, rows) in zip(axes, panels.items(), strict=False):
        image = each.imshow(rows, vmin=0, vmax=1, cmap="Blues", aspect="auto")
        each.plot(np.argmax(rows, axis=1), range(len(rows)), "o", color=COLOURS[1], markersize=5)
        each.set_yticks(range(len(sentences)), list(map(literal, sentences)), fontsize=8)
        each.set_title(literal(title), fontsize=10)
    for at, jpeg in enumerate(pictures):
        axes[-1].imshow(_decoded(jpeg), extent=(at - 0.48, at + 0.48, 1, 0), aspect="auto")
    axes[-1].set(xlim=(-0.5, len(pictures) - 0.5), xticks=range(len(pictures)), yticks=[], xlabel="shot")
    figure.colorbar(image, ax=axes[:-1], label="chance", pad=0.01)
    return figure


def _decoded(jpeg: bytes) -> np.ndarray:
    return np.asarray(Image.open(BytesIO(jpeg)))
