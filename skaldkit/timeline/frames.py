"""An Edit in whole frames: the size and rate of the picture, and the frames that each clip gets."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import pairwise

from skaldkit.errors import OptionError, check_choice, check_range
from skaldkit.media.video import VideoInfo
from skaldkit.timeline.parts import Clip, Sentence

Rate = int | float | str | Fraction

ASPECTS = {"16:9": Fraction(16, 9), "9:16": Fraction(9, 16), "1:1": Fraction(1)}
SIDES = (16, 8192)
MAX_FPS = 240
# Text needs a short side of the first, and footage that lacks it is scaled to the second.
SMALL, LEGIBLE = 360, 720
JERKY, FLUENT = 20, 24  # the same for the rate at which cuts and text follow speech
PHOTOS = (1920, 1080)  # the size of an edit that has no video
_NTSC = [Fraction(1000 * whole, 1001) for whole in (24, 30, 48, 60, 120, 240)]


@dataclass(frozen=True)
class Join:
    """A transition, as the frames that it takes on each side of its cut."""

    kind: str = "cut"
    before: int = 0
    after: int = 0


@dataclass(frozen=True)
class Placed:
    """A clip on the frames from `first` up to `end`."""

    clip: Clip
    first: int
    end: int
    opening: Join = Join()
    closing: Join = Join()

    @property
    def count(self) -> int:
        return self.end - self.first

    @property
    def lead(self) -> int:
        """How many frames before `first` a dissolve shows the clip."""
        return self.opening.before if self.opening.kind == "dissolve" else 0

    @property
    def tail(self) -> int:
        """How many frames after `end` a dissolve shows the clip."""
        return self.closing.after if self.closing.kind == "dissolve" else 0

    def source_span(self, rate: Fraction) -> tuple[float, float]:
        """The part of the source that may show, dissolves included. It never leaves the shot."""
        clip = self.clip
        tail_s = 0.0 if clip.hold_s or not self.tail else (self.tail + 1) / rate
        return (
            max(clip.shot.start_s, clip.start_s - self.lead / rate),
            min(clip.shot.end_s, clip.end_s + tail_s),
        )


def frame_of(time_s: float, rate: Fraction) -> int:
    """The nearest frame boundary. Halves go up, whatever rounding error they carry."""
    return math.floor(time_s * rate + 0.5 + 1e-6)


def place(clips: Sequence[Clip], rate: Fraction) -> list[Placed]:
    """The clips that last a frame or more. Positions are rounded, not lengths, so no error adds up."""
    cuts = [frame_of(clip.at_s, rate) for clip in clips]
    cuts.append(max(1, frame_of(clips[-1].at_s + clips[-1].duration_s, rate)))
    placed: list[Placed] = []
    for clip, first, end in zip(clips, cuts, cuts[1:], strict=False):
        if end == first:
            continue
        kind, frames = clip.transition.kind, frame_of(clip.transition.duration_s, rate)
        before = min(frames // 2, placed[-1].count // 2) if placed else 0
        after = min(frames - frames // 2, (end - first) // 2)
        joined = before + after and (kind == "fade" or (kind == "dissolve" and placed))
        join = Join(kind, before, after) if joined else Join()
        if placed:
            placed[-1] = replace(placed[-1], closing=join)
        placed.append(Placed(clip, first, end, join))
    return placed


def frames_of(sentence: Sentence, rate: Fraction) -> tuple[int, int]:
    """Its first frame, and the one after its last."""
    return frame_of(sentence.at_s, rate), frame_of(sentence.at_s + sentence.duration_s, rate)


def takes_of(placed: Sequence[Placed]) -> list[list[Placed]]:
    """The clips in runs, within which a take plays on."""
    runs = [[placed[0]]]
    for before, item in pairwise(placed):
        if not item.clip.plays_on_from(before.clip) or before.clip.hold_s:
            runs.append([])
        runs[-1].append(item)
    return runs


def choose_rate(clips: Sequence[Clip], fps: Rate | None, scripted: bool = False) -> Fraction:
    """`fps`, or the rate that most of the edit's footage has. With a script, a low one is multiplied."""
    if fps is not None:
        return read_rate(fps)
    rate = _commonest(clips, lambda info: standard_rate(info.rate))
    return rate * math.ceil(FLUENT / rate) if scripted and rate < JERKY else rate


def read_rate(fps: Rate) -> Fraction:
    """A rate as people write it: 25, "30000/1001", or 29.97 for the same."""
    try:
        rate = Fraction(fps)
    except (ValueError, TypeError, ZeroDivisionError, OverflowError) as error:
        raise OptionError(f"fps is {fps!r}, but must be a rate such as 25, 29.97 or 30000/1001.") from error
    if not 1 <= rate <= MAX_FPS:
        raise OptionError(f"fps is {fps}, but must be between 1 and {MAX_FPS}.")
    return next((ntsc for ntsc in _NTSC if abs(rate - ntsc) < 0.005), rate.limit_denominator(1001))


def standard_rate(rate: Fraction) -> Fraction:
    """The usual rate that is nearest to a file's own: phones average 29.83 and such."""
    if rate.denominator <= 2 and 1 <= rate <= MAX_FPS:
        return rate
    return min([*_NTSC, Fraction(min(max(round(rate), 1), MAX_FPS))], key=lambda usual: abs(usual - rate))


def choose_size(
    clips: Sequence[Clip], size: tuple[int, int] | None, aspect: str | None, legible: bool = False
) -> tuple[int, int]:
    """`size`, or that of most of the edit's footage with its short side kept in `aspect`. Always even."""
    check_shape(size, aspect)
    width, height = size or _commonest(clips, _size_of)
    if size is None and legible and (short := min(width, height)) < SMALL:
        width, height = (round(side * LEGIBLE / short) for side in (width, height))
    if size is None and aspect is not None:
        short, ratio = min(width, height), ASPECTS[aspect]
        width, height = (round(short * ratio), short) if ratio > 1 else (short, round(short / ratio))
    scale = min(1, SIDES[1] / max(width, height))
    return max(2, int(width * scale) // 2 * 2), max(2, int(height * scale) // 2 * 2)


def check_shape(size: tuple[int, int] | None, aspect: str | None) -> None:
    if aspect is not None:
        check_choice("aspect", aspect, ASPECTS)
    if size is None:
        return
    try:
        width, height = size
        check_range("The width", width, *SIDES)
        check_range("The height", height, *SIDES)
    except OptionError:
        raise
    except (TypeError, ValueError) as error:
        raise OptionError(f"size is {size!r}, but must be (width, height), such as (1280, 720).") from error
    if aspect is not None and abs(width / height / ASPECTS[aspect] - 1) > 0.01:
        raise OptionError(f"A size of {width}x{height} is not {aspect}. Give only one of size and aspect.")


def _size_of(info: VideoInfo) -> tuple[int, int]:
    if info.still:
        return PHOTOS if info.width >= info.height else PHOTOS[::-1]
    return info.width, info.height


def _commonest[T](clips: Sequence[Clip], property_of: Callable[[VideoInfo], T]) -> T:
    """Photos and cards count only where there is no video."""
    seconds: dict[T, float] = defaultdict(float)
    for clip in [clip for clip in clips if not clip.shot.source.info.still] or clips:
        seconds[property_of(clip.shot.source.info)] += clip.duration_s
    return max(seconds, key=seconds.__getitem__)
