"""A second look at what a detector takes for a gradual transition. Losing a moment is worse than keeping a blend."""

from collections.abc import Iterable, Iterator

import numpy as np

from skaldkit.footage.detection import BLEND, CUT
from skaldkit.footage.glimpses import Glimpse

LONGEST_BLEND_S = 5.0  # a slower change, such as a sunset in time lapse, is footage
LONGEST_DISSOLVE_S = (
    2.2  # editors seldom dissolve for longer, while engines, lights and weather take their time
)
SHORTEST_MOMENT_S = 0.3  # less is not worth a doubt
FLAT = 8  # a frame that varies by less, out of 255, is the black or white of a fade
# By the correlation of light and dark before and after. Past the first, only focus or light has changed.
SAME_PICTURE, SAME_SCENE = 0.97, 0.8
UNEXPLAINED = 0.35  # the share of the change that is neither a mix of the two ends nor a piece of each


def without_blends(frames: Iterable[tuple[Glimpse, int]]) -> Iterator[tuple[Glimpse, bool]]:
    """The labelled frames that are footage, and whether each starts a take."""
    blend: list[Glimpse] = []
    before, too_slow = None, False
    for glimpse, label in frames:
        too_slow &= label == BLEND
        if label == BLEND and not too_slow:
            too_slow = bool(blend) and glimpse.end_s - blend[0].time_s > LONGEST_BLEND_S
            if not too_slow:
                blend.append(glimpse)
                continue
        kept, cut = second_look(before, blend, glimpse)
        for at, each in enumerate([*kept, glimpse]):
            yield each, at == cut or (at == 0 and before is None) or (each is glimpse and label == CUT)
        blend, before = [], glimpse
    # A transition needs something to lead from or to.
    kept, cut = second_look(before, blend, blend[-1]) if before and blend else (blend, 0)
    yield from ((each, at == cut) for at, each in enumerate(kept))


def second_look(
    before: Glimpse | None, blend: list[Glimpse], after: Glimpse
) -> tuple[list[Glimpse], int | None]:
    """The frames of a blend that stay, and after how many of them a new take starts, if one does."""
    if not blend:
        return [], None
    length_s = blend[-1].end_s - blend[0].time_s
    frames = np.stack([glimpse.tiny for glimpse in (before or blend[0], *blend, after)]).astype(np.float32)
    fades = frames.std(axis=(1, 2)).max(axis=1).min() < FLAT
    brisk, explained = length_s < LONGEST_DISSOLVE_S, _unexplained(frames) < UNEXPLAINED
    if length_s < SHORTEST_MOMENT_S or (
        fades and (brisk or explained) and length_s < LONGEST_BLEND_S - SHORTEST_MOMENT_S
    ):
        return [], 0
    if (likeness := _correlation(frames[0], frames[-1])) > SAME_PICTURE:
        return blend, None
    if brisk and explained and likeness <= SAME_SCENE:
        return [], 0
    return [glimpse._replace(doubtful=True) for glimpse in blend], len(blend) // 2


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    """Of the light in blocks of 3 by 3 pixels, which blur leaves as it is."""
    blocks = [frame.reshape(len(frame) // 3, 3, -1, 9).mean(axis=(1, 3)).ravel() for frame in (one, other)]
    first, second = (values - values.mean() for values in blocks)
    return float(first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-6))


def _unexplained(frames: np.ndarray) -> float:
    pixels = frames.reshape(len(frames), -1).T  # [pixels, frames]
    ends, between = pixels[:, [0, -1]], pixels[:, 1:-1]
    mixed = np.abs(between - ends @ np.linalg.lstsq(ends, between)[0]).mean(axis=0)  # a dissolve
    pieced = np.minimum(np.abs(between - ends[:, :1]), np.abs(between - ends[:, 1:])).mean(axis=0)  # a wipe
    return float(np.minimum(mixed, pieced).max() / (np.abs(ends[:, 0] - ends[:, 1]).mean() + 1))
