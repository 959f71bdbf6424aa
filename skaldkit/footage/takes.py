"""One pass over a video: where its takes are, and a few pictures of each, in bounded memory."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import groupby, islice, pairwise
from typing import TYPE_CHECKING

import numpy as np

from skaldkit.errors import OptionError
from skaldkit.files import PathLike
from skaldkit.footage import flaws
from skaldkit.footage.blends import without_blends
from skaldkit.footage.detection import CONTEXT, INSIDE, Detector, detect
from skaldkit.footage.glimpses import Glimpse, change, glimpses_of
from skaldkit.footage.skimming import Skimmer, worth_skimming
from skaldkit.media.photo import Photo
from skaldkit.media.video import SLACK_S, Video
from skaldkit.workers import aside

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


def detect_shots(path: PathLike, *, detector: str = "default") -> pd.DataFrame:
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
    glimpses: Iterable[Glimpse] = glimpses_of(video, side, on_time)
    if detector == "default" and isinstance(video, Video) and worth_skimming(video):
        glimpses = Skimmer(video, side, on_time)
    return parts_of(labelled(glimpses, load_detector(detector), float(video.info.rate)))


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
    """Run a detector over each stretch in which every frame was decoded. The others hold no transition."""
    for skimmed, own in _runs(glimpses):
        yield from ((glimpse, INSIDE) for glimpse in own) if skimmed else _in_windows(own, detector, rate)


def _runs(glimpses: Iterable[Glimpse]) -> Iterator[tuple[bool, Iterator[Glimpse]]]:
    return groupby(glimpses, key=lambda glimpse: glimpse.guess is not None)


def _in_windows(
    glimpses: Iterator[Glimpse], detector: Detector, rate: float
) -> Iterator[tuple[Glimpse, int]]:
    """Which overlap by the detector's context. Each is looked at while the next is decoded."""

    def label(window: list[Glimpse], own: slice) -> Iterable[tuple[Glimpse, int]]:
        return zip(
            window[own], detector(np.stack([glimpse.tiny for glimpse in window]), rate)[own], strict=True
        )

    window: list[Glimpse] = []
    done, last = 0, None
    with aside() as start:
        while True:
            window = window + list(islice(glimpses, done + _WINDOW + CONTEXT - len(window)))
            end = done + _WINDOW if len(window) == done + _WINDOW + CONTEXT else len(window)
            coming = start(label, window, slice(done, end)) if end > done else None
            yield from last() if last else ()
            if (last := coming) is None:
                return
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


def _is_black(glimpse: Glimpse) -> bool:
    return bool(glimpse.tiny.max() <= BLACK)


def _best_split(glimpses: list[Glimpse]) -> int:
    elapsed_s = np.array([glimpse.time_s for glimpse in glimpses]) - glimpses[0].time_s
    first, last = np.searchsorted(elapsed_s, PART_S).clip(1, len(glimpses) - 1)

    def across(at: int) -> float:
        near = change(glimpses[at - 1].tiny, glimpses[at].tiny)
        return near + change(glimpses[max(0, at - 5)].tiny, glimpses[min(at + 4, len(glimpses) - 1)].tiny)

    return max(range(last, first - 1, -1), key=across)


def _part(take: int, glimpses: list[Glimpse]) -> Part:
    start_s, end_s = glimpses[0].time_s, glimpses[-1].end_s
    wanted_s = start_s + (end_s - start_s) * (np.arange(FRAMES_PER_SHOT) + 0.5) / FRAMES_PER_SHOT
    pictures = {glimpse.time_s: glimpse.picture for glimpse in glimpses if glimpse.picture is not None}
    times_s = [min(pictures, key=lambda time_s: abs(time_s - at_s)) for at_s in wanted_s] if pictures else []
    runs = [list(own) for _, own in _runs(glimpses)]
    motion = float(
        np.average(list(map(_motion, runs)), weights=[own[-1].end_s - own[0].time_s for own in runs])
    )
    kept = [pictures[time_s] for time_s in times_s]
    return Part(take, start_s, end_s, _is_black(glimpses[0]), motion, times_s, kept, _flaws(runs, pictures))


def _motion(run: list[Glimpse]) -> float:
    spaced = run[:: max(1, round(len(run) / (run[-1].end_s - run[0].time_s) / 3))]
    guesses = [glimpse.guess.motion for glimpse in run if glimpse.guess]
    return float(
        np.mean(guesses or [change(before.tiny, after.tiny) for before, after in pairwise(spaced)] or 0)
    )


def _unsteadiness(run: list[Glimpse]) -> np.ndarray:
    if guesses := [glimpse.guess.unsteady for glimpse in run if glimpse.guess]:
        return np.array(guesses)
    return flaws.of_motion(np.stack([glimpse.tiny for glimpse in run]), [glimpse.time_s for glimpse in run])


def _flaws(runs: list[list[Glimpse]], pictures: dict[float, np.ndarray]) -> np.ndarray:
    if not pictures:
        return np.zeros(0)
    glimpses = [glimpse for run in runs for glimpse in run]
    times_s = [glimpse.time_s for glimpse in glimpses]
    steps_s = np.arange(times_s[0], glimpses[-1].end_s - SLACK_S, flaws.STEP_S) + flaws.STEP_S / 2
    moving = np.concatenate(list(map(_unsteadiness, runs)))
    moving = np.maximum(moving, [0.6 * glimpse.doubtful for glimpse in glimpses])
    seen = np.interp(steps_s, list(pictures), [flaws.of_picture(picture) for picture in pictures.values()])
    return np.maximum(seen, np.interp(steps_s, times_s, moving))
