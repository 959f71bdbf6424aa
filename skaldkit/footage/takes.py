"""One pass over a video: where its takes are, and a few pictures of each, in bounded memory."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice, pairwise
from typing import TYPE_CHECKING

import numpy as np
from av.video.reformatter import VideoReformatter

from skaldkit.errors import OptionError
from skaldkit.files import PathLike
from skaldkit.footage import flaws
from skaldkit.footage.blends import Glimpse, without_blends
from skaldkit.footage.detection import CONTEXT, TINY, Detector, detect
from skaldkit.media.frame import Frame
from skaldkit.media.photo import Photo
from skaldkit.media.pictures import Converter
from skaldkit.media.video import SLACK_S, Video

if TYPE_CHECKING:
    import pandas as pd

FRAMES_PER_SHOT = 5
LONGEST_SHOT_S = 10.0
PART_S = (3.5, 6.5)  # a longer take is divided where its picture changes most in this range
BLACK = 20  # no pixel of a black frame is brighter, out of 255
_WINDOW = 400


@dataclass(frozen=True)
class Part:
    """A take, or a piece of a long one."""

    take: int
    start_s: float
    end_s: float
    black: bool
    motion: float  # the mean change of a pixel in a third of a second, from 0 to 1
    times_s: list[float]  # of the evenly spaced pictures; one may repeat in a very short shot
    pictures: list[np.ndarray]
    flaws: np.ndarray  # from 0 to 1, for each flaws.STEP_S


def detect_shots(path: PathLike, *, detector: str = "default") -> "pd.DataFrame":
    """The takes of a video, each with `start_s` and `end_s`. Frames of a gradual transition are in none.

    `detector` is "default", or "transnetv2:" followed by a weights file or a hub repository.
    """
    import pandas as pd

    takes: dict[int, tuple[float, float]] = {}
    with Video(path) as video:
        for part in read_parts(video, detector):
            takes[part.take] = (takes.get(part.take, (part.start_s,))[0], part.end_s)
    return pd.DataFrame(takes.values(), columns=["start_s", "end_s"]).rename_axis("take")


def read_parts(
    video: Video | Photo,
    detector: str,
    side: int | None = None,
    on_time: Callable[[float], None] = lambda _: None,
) -> Iterator[Part]:
    """The parts of a video in order, with pictures `side` pixels across their short side if that is given."""
    return parts_of(
        labelled(glimpses_of(video, side, on_time), load_detector(detector), float(video.info.rate))
    )


def check_detector(name: str) -> None:
    if name != "default" and not (name.startswith("transnetv2:") and name.partition(":")[2]):
        raise OptionError(
            f"detector is {name!r}, but must be 'default', or 'transnetv2:' followed by a weights file or a "
            "Hugging Face repository. TransNetV2's authors publish no weights on a hub, so none is assumed."
        )


@cache
def load_detector(name: str) -> Detector:
    check_detector(name)
    if name == "default":
        return detect
    from skaldkit.footage.transnet import TransNetV2

    return TransNetV2(name.partition(":")[2])


def labelled(glimpses: Iterable[Glimpse], detector: Detector, rate: float) -> Iterator[tuple[Glimpse, int]]:
    """Run a detector over windows that overlap by its context."""
    glimpses = iter(glimpses)
    window: list[Glimpse] = []
    done = 0
    while True:
        window += islice(glimpses, done + _WINDOW + CONTEXT - len(window))
        if len(window) == done:
            return
        end = done + _WINDOW if len(window) == done + _WINDOW + CONTEXT else len(window)
        labels = detector(np.stack([glimpse.tiny for glimpse in window]), rate)
        yield from zip(window[done:end], labels[done:end], strict=True)
        done = min(end, CONTEXT)
        window = window[end - done :]


def parts_of(frames: Iterable[tuple[Glimpse, int]]) -> Iterator[Part]:
    """Group labelled frames into takes, and divide the long ones. Black frames get parts of their own."""
    take, longest_s = -1, LONGEST_SHOT_S
    pending: list[Glimpse] = []
    for glimpse, starts_take in without_blends(frames):
        if pending and (starts_take or _is_black(glimpse) != _is_black(pending[0])):
            yield _part(take, pending)
            pending = []
        if starts_take:
            take, longest_s = take + 1, LONGEST_SHOT_S
        pending.append(glimpse)
        while len(pending) > 1 and glimpse.end_s - pending[0].time_s > longest_s + SLACK_S:
            split = _best_split(pending)
            yield _part(take, pending[:split])
            pending, longest_s = pending[split:], PART_S[1] + 2
    if pending:
        yield _part(take, pending)


def glimpses_of(
    video: Video | Photo,
    side: int | None,
    on_time: Callable[[float], None] = lambda _: None,
    span_s: tuple[float, float] = (0, math.inf),
) -> Iterator[Glimpse]:
    shrink = _Shrinker()
    convert = side and _converter(video.info.width, video.info.height, side)
    last: tuple[Frame, np.ndarray, np.ndarray | None] | None = None
    changed_s, kept_s = 0.0, -np.inf
    for frame in video.frames(*span_s):
        tiny, picture = shrink(frame), None
        if last is not None:
            yield Glimpse(last[0].time_s, frame.time_s, *last[1:])
            if _change(last[1], tiny) > 0.04:
                changed_s = frame.time_s
        # A shot may have just begun and be short, so keep more pictures for a while after any large change.
        if frame.time_s - kept_s >= (0.2 if frame.time_s - changed_s < 2 else 0.4) - SLACK_S:
            picture, kept_s = convert(frame).to_ndarray() if convert else None, frame.time_s
        on_time(video.end_of(frame))
        last = (frame, tiny, picture)
    if last is not None:
        yield Glimpse(last[0].time_s, video.end_of(last[0]), *last[1:])


class _Shrinker:
    """Frames at a detector's size. Averaging 16 samples a pixel costs the same for 4K as for SD."""

    def __init__(self) -> None:
        self._sample, self._average = VideoReformatter(), VideoReformatter()

    def __call__(self, frame: Frame) -> np.ndarray:
        pixels = frame.pixels
        if pixels.width > 8 * TINY[0]:
            pixels = self._sample.reformat(pixels, 4 * TINY[0], 4 * TINY[1], interpolation="POINT", threads=1)
        return (
            self._average.reformat(pixels, *TINY, "rgb24", interpolation="AREA", threads=1)
            .to_ndarray()
            .copy()
        )


@lru_cache(maxsize=16)
def _converter(width: int, height: int, side: int) -> Converter:
    """Scales as open_clip does, to `side` pixels across. The ends of a panorama are cropped."""
    aspect = max(width, height) / min(width, height)
    size = (int(side * min(aspect, 3)), side)
    return Converter(size if width > height else (side, size[0]), fit="stretch" if aspect <= 3 else "crop")


def _change(before: np.ndarray, after: np.ndarray) -> float:
    return float((np.maximum(before, after) - np.minimum(before, after)).mean()) / 255


def _is_black(glimpse: Glimpse) -> bool:
    return bool(glimpse.tiny.max() <= BLACK)


def _best_split(glimpses: list[Glimpse]) -> int:
    elapsed_s = np.array([glimpse.time_s for glimpse in glimpses]) - glimpses[0].time_s
    first, last = np.searchsorted(elapsed_s, PART_S).clip(1, len(glimpses) - 1)

    def change(at: int) -> float:
        near = _change(glimpses[at - 1].tiny, glimpses[at].tiny)
        return near + _change(glimpses[max(0, at - 5)].tiny, glimpses[min(at + 4, len(glimpses) - 1)].tiny)

    return max(range(last, first - 1, -1), key=change)


def _part(take: int, glimpses: list[Glimpse]) -> Part:
    start_s, end_s = glimpses[0].time_s, glimpses[-1].end_s
    wanted_s = start_s + (end_s - start_s) * (np.arange(FRAMES_PER_SHOT) + 0.5) / FRAMES_PER_SHOT
    pictures = {glimpse.time_s: glimpse.picture for glimpse in glimpses if glimpse.picture is not None}
    times_s = [min(pictures, key=lambda time_s: abs(time_s - at_s)) for at_s in wanted_s] if pictures else []
    spaced = glimpses[:: max(1, round(len(glimpses) / (end_s - start_s) / 3))]
    changes = [_change(before.tiny, after.tiny) for before, after in pairwise(spaced)]
    motion = float(np.mean(changes)) if changes else 0.0
    kept = [pictures[time_s] for time_s in times_s]
    return Part(
        take, start_s, end_s, _is_black(glimpses[0]), motion, times_s, kept, _flaws(glimpses, pictures)
    )


def _flaws(glimpses: list[Glimpse], pictures: dict[float, np.ndarray]) -> np.ndarray:
    if not pictures:
        return np.zeros(0)
    times_s = [glimpse.time_s for glimpse in glimpses]
    steps_s = np.arange(times_s[0], glimpses[-1].end_s - SLACK_S, flaws.STEP_S) + flaws.STEP_S / 2
    moving = flaws.of_motion(np.stack([glimpse.tiny for glimpse in glimpses]), times_s)
    moving = np.maximum(moving, [0.6 * glimpse.doubtful for glimpse in glimpses])
    seen = np.interp(steps_s, list(pictures), [flaws.of_picture(picture) for picture in pictures.values()])
    return np.maximum(seen, np.interp(steps_s, times_s, moving))
