"""SMPTE timecode: the rates that have one, and where a file's own starts."""

import re
from fractions import Fraction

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


def drops_frames(info: VideoInfo, rate: Fraction) -> bool:
    label = _LABEL.fullmatch(info.timecode or "")
    return label is not None and label[4] != ":" and rate in DROP_FRAME_RATES


def start_frame(info: VideoInfo, rate: Fraction) -> int:
    """A file's start timecode in frames. At another rate, it keeps its hours, minutes and seconds."""
    label = _LABEL.fullmatch(info.timecode or "")
    if label is None:
        return 0
    minutes, whole = 60 * int(label[1]) + int(label[2]), round(rate)
    frames = int(label[5]) * whole // round(standard_rate(info.rate))
    dropped = whole // 15 * (minutes - minutes // 10) if drops_frames(info, rate) else 0
    return (60 * minutes + int(label[3])) * whole + frames - dropped
