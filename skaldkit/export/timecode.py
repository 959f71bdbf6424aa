"""SMPTE timecode: the rates that have one, and where a file's own starts."""

import re
from fractions import Fraction

from opentimelineio.opentime import RationalTime, to_timecode

from skaldkit.media.video import VideoInfo
from skaldkit.timeline.frames import standard_rate

DROP_FRAME_RATES = (Fraction(30000, 1001), Fraction(60000, 1001))
SMPTE_RATES = sorted([Fraction(24000, 1001), *DROP_FRAME_RATES, *map(Fraction, (24, 25, 30, 48, 50, 60))])
_LABEL = re.compile(r"(\d\d):(\d\d):(\d\d)([:;.])(\d{2,3})")


def smpte_rate(rate: Fraction) -> Fraction:
    """The nearest rate with a timecode, and one that is a multiple or a part of `rate` if there is one."""
    return min(
        SMPTE_RATES, key=lambda other: (max(other / rate, rate / other).denominator > 1, abs(other - rate))
    )


def label(frame: int, rate: Fraction, drops: bool) -> str:
    clock = float(rate if drops else round(rate))  # at 29.97, non-drop would wrap 86 s before midnight
    return to_timecode(RationalTime(frame, clock), clock, drops)


def drops_frames(info: VideoInfo | None, rate: Fraction) -> bool:
    found = _LABEL.fullmatch(info.timecode or "") if info else None
    return found is not None and found[4] != ":" and rate in DROP_FRAME_RATES


def start_frame(info: VideoInfo | None, rate: Fraction) -> int:
    """A file's start timecode in frames. At another rate, it keeps its hours, minutes and seconds."""
    if info is None or (found := _LABEL.fullmatch(info.timecode or "")) is None:
        return 0
    minutes, whole = 60 * int(found[1]) + int(found[2]), round(rate)
    frames = int(found[5]) * whole // round(standard_rate(info.rate))
    dropped = whole // 15 * (minutes - minutes // 10) if drops_frames(info, rate) else 0
    return (60 * minutes + int(found[3])) * whole + frames - dropped
