"""Reading a long take by its key frames, and every frame only where a transition may hide.

A *stretch* runs from one key frame to the next. It is passed over if nothing about it stands out from what this
take has shown so far: not its length, nor the sizes of its packets, nor how the picture changed across it.
"""

import math
from collections import deque
from collections.abc import Callable, Generator, Iterator
from itertools import pairwise
from typing import NamedTuple

import av
import numpy as np

from skaldkit.footage import flaws
from skaldkit.footage.detection import CONTEXT, INSIDE, TINY, detect
from skaldkit.footage.glimpses import Glimpse, Guess, Shrinker, change, glimpses_of, picture_of
from skaldkit.media.video import SLACK_S, Video

FEWEST_PIXELS = 1920 * 1080  # smaller frames cost less to decode than to embed
SHORTEST_FILE_S = 15.0
STRETCH_S = (0.4, 2.1)  # a shorter one saves little, and a longer one hides too much
WARY_S = 20.0  # after a transition every frame is read for so long, since edited footage has more
LONGEST_PAUSE_S = 60.0  # between tries to skim footage that keeps raising doubts


class Signs(NamedTuple):
    """What may give a transition away. A frame that follows a cut is costly to store, and a black one is free."""

    spike: float  # how far the largest packet exceeds the third largest, and all in the stretch before
    lull: float  # the log of how much larger the smallest packet was in the stretch before
    leap: float  # frame widths between where the picture went and where its velocity led
    change: float  # of a pixel, from 0 to 1, once the two key frames are laid over each other


# A take is doubted past CALM, until it has shown as much with no transition, and past WILD always.
CALM, WILD = np.array(Signs(0.12, 1.4, 0.015, 0.01)), np.array(Signs(0.2, 2.3, 0.08, 0.04))
UNEDITED = np.array(Signs(0.5, 2.3, math.inf, math.inf))  # in place of WILD, for a file that is one recording
TRIFLE = 0.05  # of a key frame's size. A smaller packet holds no new picture
LEEWAY = 1.25  # on what it has shown
FADING, GROWTH = 0.99, 1.1  # how fast what is usual may follow the stretches that raise no doubt
_FINE = (4 * TINY[0], 4 * TINY[1])  # the size at which motion is measured


class _Key(NamedTuple):
    """A key frame, with what the frame that is stored after it adds."""

    glimpse: Glimpse
    fine: np.ndarray
    velocity: np.ndarray  # down and across, in frame widths a second
    stir: tuple[float, float]  # a time, and the change of a pixel within it
    sizes: list[int]  # of its packet, and of each up to the next key frame


def worth_skimming(video: Video) -> bool:
    info = video.info
    return (
        video.stamps_packets
        and info.width * info.height >= FEWEST_PIXELS
        and info.duration_s >= SHORTEST_FILE_S
    )


class Skimmer:
    """As `glimpses_of`, but one glimpse stands for each stretch that is passed over."""

    def __init__(self, video: Video, side: int | None, on_time: Callable[[float], None]) -> None:
        self._video, self._side, self._on_time = video, side, on_time
        self._wild = UNEDITED if video.one_recording else WILD
        self._forget()

    def _forget(self) -> None:
        self._usual, self._lengths, self._sizes = CALM, set[int](), [0]

    def __iter__(self) -> Iterator[Glimpse]:
        at_s, pause_s = 0.0, 0.125
        while at_s < math.inf:
            start_s, doubted_s = yield from self._skim(at_s)
            pause_s = 0.25 if start_s > at_s + SLACK_S else min(2 * pause_s, LONGEST_PAUSE_S)
            at_s = yield from self._every_frame(start_s, doubted_s + pause_s)

    def _every_frame(self, start_s: float, until_s: float) -> Generator[Glimpse, None, float]:
        """Up to the first key frame after `until_s` with no transition shortly before it. Returns its time."""
        tinies: list[np.ndarray] = []
        for glimpse in glimpses_of(self._video, self._side, self._on_time, (start_s, math.inf)):
            tinies.append(glimpse.tiny)
            ends = glimpse.key and glimpse.time_s >= until_s
            if ends or len(tinies) == 10 * CONTEXT:
                if (detect(np.stack(tinies), float(self._video.info.rate)) != INSIDE).any():
                    self._forget()
                    until_s = max(until_s, glimpse.time_s + WARY_S)
                elif ends:
                    return glimpse.time_s
                tinies = tinies[-1:]
            yield glimpse
        return math.inf

    def _skim(self, start_s: float) -> Generator[Glimpse, None, tuple[float, float]]:
        """Up to the stretch before a doubtful one, where a dissolve may begin. Returns the span of those two."""
        held: deque[Glimpse] = deque()
        doubted_s = math.inf
        for key, following in pairwise(self._keys(start_s)):
            if not held and key.glimpse.time_s > start_s + SLACK_S:  # a trimmed file starts between two
                return start_s, key.glimpse.time_s
            held.append(key.glimpse._replace(end_s=following.glimpse.time_s, guess=_guess(key, following)))
            if self._doubts(key, following):
                doubted_s = following.glimpse.time_s
                break
            if len(held) == 2:
                self._on_time(held[0].end_s)
                yield held.popleft()
        return held[0].time_s if held else start_s, doubted_s

    def _doubts(self, key: _Key, following: _Key) -> bool:
        """Whatever it shows counts as usual from now on, until a transition is found."""
        length_s, frames = following.glimpse.time_s - key.glimpse.time_s, len(key.sizes)
        signs = np.array(_signs(key, following, self._sizes))
        # An encoder that sees a cut starts a stretch early. If the first is such a one, the second tells.
        regular = not self._lengths or frames in self._lengths
        unbroken = length_s * self._video.info.rate < 1.5 * frames  # or else a key frame did not decode
        fits = regular and unbroken and STRETCH_S[0] <= length_s <= STRETCH_S[1]
        doubtful = not (fits and (signs <= self._usual).all())
        self._lengths.add(frames)
        self._sizes = key.sizes[1:] or [0]
        shown = np.min([LEEWAY * signs, self._wild, self._wild if doubtful else GROWTH * self._usual], axis=0)
        self._usual = np.max([CALM, FADING * self._usual, shown], axis=0)
        return doubtful

    def _keys(self, start_s: float) -> Iterator[_Key]:
        """Decodes each key frame and one frame after it, and no other."""
        sizes: dict[int | None, list[int]] = {}  # by a key frame's timestamp
        key_pts, followed, latest = None, True, []

        def wanted(packet: av.Packet) -> bool:
            nonlocal key_pts, followed, latest
            if packet.is_keyframe:
                key_pts, followed = packet.pts, False
                latest = sizes[key_pts] = [packet.size]
                return True
            latest.append(packet.size)
            # A frame that is shown before its key frame needs others that were left out.
            follows = not followed and (packet.pts or 0) > (key_pts or 0)
            followed |= follows
            return follows

        tiny, fine = Shrinker(TINY), Shrinker(_FINE)
        for frame, after in pairwise(self._video.frames(start_s, only=wanted)):
            if frame.pixels.pts in sizes:
                pair, gap_s = np.stack([fine(frame.pixels), fine(after.pixels)]), after.time_s - frame.time_s
                picture = picture_of(frame, self._video, self._side)
                glimpse = Glimpse(frame.time_s, after.time_s, tiny(frame.pixels), picture, key=True)
                stir = (gap_s, change(glimpse.tiny, tiny(after.pixels)))
                yield _Key(
                    glimpse, pair[0], _shift(pair) / _FINE[0] / gap_s, stir, sizes.pop(frame.pixels.pts)
                )


def _shift(pair: np.ndarray) -> np.ndarray:
    return flaws.shifts_of(pair[..., 1].astype(np.float32))[0]


def _signs(key: _Key, following: _Key, sizes_before: list[int]) -> Signs:
    sizes = sorted(key.sizes[1:], reverse=True) or key.sizes
    spike = sizes[0] / max(sizes[:3][-1], *sizes_before, TRIFLE * key.sizes[0]) - 1
    lull = math.log((min(sizes_before) + 1) / sizes[-1])
    shift = _shift(np.stack([key.fine, following.fine]))
    led = (key.velocity + following.velocity) / 2 * (following.glimpse.time_s - key.glimpse.time_s)
    down, across = shift.round().astype(int)
    before, after = _overlap(key.fine, down, across), _overlap(following.fine, -down, -across)
    left = np.abs((before - after).mean(axis=(1, 3))).mean() / 255
    return Signs(spike, lull, float(np.hypot(*(shift / _FINE[0] - led))), float(left))


def _overlap(fine: np.ndarray, down: int, across: int) -> np.ndarray:
    """The part of a picture that stays in view as it shifts, as `[rows, 4, columns, 4, 3]`."""
    rows, columns = (len(fine) - abs(down)) // 4, (fine.shape[1] - abs(across)) // 4
    part = fine[max(0, -down) :, max(0, -across) :][: 4 * rows, : 4 * columns]
    return part.astype(np.float32).reshape(rows, 4, columns, 4, 3)


def _guess(key: _Key, following: _Key) -> Guess:
    """Change grows about as a power of time, so that in a third of a second lies between the two that are known."""
    whole = (following.glimpse.time_s - key.glimpse.time_s, change(key.glimpse.tiny, following.glimpse.tiny))
    times, changes = np.log(np.array([key.stir, whole]).T + 1e-6)
    motion = np.exp(np.interp(np.log(1 / 3), times, changes))
    return Guess(float(motion), flaws.of_speeds(key.velocity, following.velocity))
