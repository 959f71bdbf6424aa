"""Which part of a source's picture shows when: none of its black bars, and with fit="follow" its subject."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, batched, groupby, tee
from typing import NamedTuple

import numpy as np

from skaldkit.footage.blends import without_blends
from skaldkit.footage.detection import detect
from skaldkit.footage.glimpses import Glimpse, glimpses_of
from skaldkit.footage.takes import labelled
from skaldkit.media.photo import nearness, open_footage
from skaldkit.media.source import Source

Box = tuple[float, float, float, float]  # left, top, right and bottom, as shares of the picture
WHOLE: Box = (0, 0, 1, 1)

SIDE, EVERY_S = 224, 0.3  # how large and how often a shot is looked at
BAR = 14  # no brighter, out of 255
# Following. A place's worth is how much of the subject it has near its middle, as a share of the best place's.
PLACES = 61
NEAR = 0.22  # of the frame's width
GOOD_ENOUGH = 0.85  # past this worth, the frame stays where it is
# The seconds of worth that it costs to move by its width, and to do so in a second.
MOVING, HURRYING = 0.25, 0.1
EASING_S, _STEPS = 0.3, 10  # over which a motion is smoothed, and in how many steps
OFF_CENTRE = 0.08  # the worth that a place loses for it, so that with no subject the middle wins


class View(NamedTuple):
    """One shot. `places` run from 0, for a frame at its left or top, to 1."""

    start_s: float = 0.0
    picture: Box = WHOLE
    times_s: np.ndarray = np.zeros(1)
    places: np.ndarray = np.full(1, 0.5)


class Framing:
    """For one stretch of a source, in a frame whose width is `shape` times its height."""

    def __init__(self, source: Source, shape: float, *, fills: bool) -> None:
        self.source, self.shape, self.fills = source, shape, fills
        self.views = [View()]

    def survey(self, start_s: float, end_s: float, *, follow: bool) -> None:
        """Each shot in the stretch gets a view of its own, so nothing slides across a cut."""
        with open_footage(self.source.path, SIDE) as video:
            glimpses = labelled(
                glimpses_of(video, SIDE, span_s=(start_s, end_s)), detect, float(video.info.rate)
            )
            frames, cuts = tee(without_blends(glimpses))
            shots = groupby(
                zip(frames, accumulate(int(cut) for _, cut in cuts), strict=True), key=lambda own: own[1]
            )
            views = [self._view((glimpse for (glimpse, _), _ in own), follow) for _, own in shots]
        self.views = [view for view in views if view] or self.views

    def box(self, frame_s: float, time_s: float) -> Box:
        """What shows at `time_s` of the frame that came on at `frame_s`."""
        view = self.views[max(0, bisect_right(self.views, frame_s, key=lambda view: view.start_s) - 1)]
        corner, size = np.array(view.picture[:2]), np.subtract(view.picture[2:], view.picture[:2])
        window = size * self._shares(view.picture)
        middle = corner + window / 2 + (size - window) * np.interp(time_s, view.times_s, view.places)
        if self.source.info.still:
            window /= nearness(time_s)
        left, top, right, bottom = np.clip([*(middle - window / 2), *(middle + window / 2)], 0, 1).tolist()
        return left, top, right, bottom

    def shape_of(self, box: Box) -> float:
        return (box[2] - box[0]) * self.source.info.width / ((box[3] - box[1]) * self.source.info.height)

    def _shares(self, picture: Box) -> np.ndarray:
        """How much of a picture's width and height is in the frame."""
        narrower = self.shape / self.shape_of(picture) if self.fills else 1
        return np.minimum(1, [narrower, 1 / narrower])

    def _view(self, glimpses: Iterable[Glimpse], follow: bool) -> View | None:
        starts_s: list[float] = []
        times_s: list[float] = []
        looks, brightest, maps = _spaced(glimpses, starts_s, times_s), np.zeros(1), []
        for batch in batched(looks, 16, strict=False):
            brightest = np.maximum(brightest, np.max(batch, axis=0))
            if follow:
                from skaldkit.render.subjects import interest

                maps.append(interest(batch))
        if not times_s:
            return None
        picture = WHOLE if self.source.info.still else without_bars(brightest)
        axis = int((shares := self._shares(picture)).argmin())
        if not follow or shares[axis] > 0.99:
            return View(starts_s[0], picture)
        profiles = np.concatenate(maps).sum(axis=1 + axis)  # [times, patches along the axis]
        patches = (np.arange(profiles.shape[1]) + 0.5) / profiles.shape[1]
        patches = (patches - picture[axis]) / (picture[2 + axis] - picture[axis])
        return View(starts_s[0], picture, *path_of(profiles, patches, np.array(times_s), shares[axis]))


def _spaced(glimpses: Iterable[Glimpse], starts_s: list[float], times_s: list[float]) -> Iterator[np.ndarray]:
    """Some of their pictures. It notes when the first glimpse is, and when each picture."""
    for glimpse in glimpses:
        starts_s[:] = starts_s or [glimpse.time_s]
        if glimpse.picture is not None and (not times_s or glimpse.time_s >= times_s[-1] + EVERY_S):
            times_s.append(glimpse.time_s)
            yield glimpse.picture


def without_bars(picture: np.ndarray) -> Box:
    """Bars are black, equally wide on both sides, and end in a straight edge. A night sky is not all three."""
    light, insets = picture.mean(axis=2), []
    extents = [
        float(np.ptp(np.flatnonzero(own)) + 1) / len(own) if own.any() else 0
        for own in ((light > BAR).any(axis=0), (light > BAR).any(axis=1))
    ]
    if max(extents) < 0.95 and np.prod(extents) < 0.4:  # a logo or a slide, on black
        return WHOLE
    for lines in (light.T, light):
        lit = np.flatnonzero(np.quantile(lines, 0.9, axis=1) > BAR)  # a logo may lie on a bar
        first, last = (int(lit[0]), int(lit[-1])) if len(lit) else (0, 0)
        width = max(first, len(lines) - 1 - last)
        alike = abs(first + last + 1 - len(lines)) <= 0.02 * len(lines) and 2 <= width < 0.4 * len(lines)
        edged = alike and (lines[[first + 1, last - 1]] > 1.5 * BAR).mean(axis=1).max() > 0.5
        insets.append((width + 1) / len(lines) if edged else 0.0)
    return insets[0], insets[1], 1 - insets[0], 1 - insets[1]


def path_of(
    profiles: np.ndarray, patches: np.ndarray, times_s: np.ndarray, width: float
) -> tuple[np.ndarray, np.ndarray]:
    """Times and places of a frame of `width` that keeps the most of `profiles` in it with the least motion."""
    from scipy.ndimage import gaussian_filter1d  # slow to import

    places = np.linspace(0, 1, PLACES)
    middles = width / 2 + places * (1 - width)
    worth = profiles @ np.exp(-(((patches[:, None] - middles) / (NEAR * width)) ** 2) / 2)  # [times, places]
    worth *= 1 - OFF_CENTRE * np.abs(places - 0.5)
    worth /= worth.max(axis=1, keepdims=True)
    worth = worth.clip(max=GOOD_ENOUGH) + worth / 50
    widths = np.abs(middles[:, None] - middles) / width
    best, came_from = worth[0] * EVERY_S, []
    for own, step_s in zip(worth[1:], np.diff(times_s), strict=True):  # Viterbi
        ways = best[:, None] - MOVING * widths - HURRYING * widths**2 / step_s
        came_from.append(ways.argmax(axis=0))
        best = ways.max(axis=0) + own * step_s
    path = list(accumulate(reversed(came_from), lambda at, before: before[at], initial=best.argmax()))[::-1]
    fine_s = np.arange(times_s[0], times_s[-1] + 1e-6, EASING_S / _STEPS)
    # At the ends a motion goes on as it was, since the first and last pictures are not those that were looked at.
    fine = np.interp(fine_s, times_s, places[path])
    longer = np.pad(fine, 4 * _STEPS, "reflect", reflect_type="odd")
    eased = gaussian_filter1d(longer, _STEPS, mode="nearest").clip(0, 1).round(6)
    return times_s[0] + (np.arange(len(eased)) / _STEPS - 4) * EASING_S, eased
