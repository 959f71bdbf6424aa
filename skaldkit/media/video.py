"""Opening a user's video, and reading its frames at the times at which a player shows them."""

import io
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self

import av
from av.container import InputContainer

from skaldkit.errors import FootageError
from skaldkit.files import PathLike

# Only containers that hold their own media. A playlist under a video's name would open other files.
CONTAINERS = "mov,matroska,avi,mpeg,mpegts,mpegvideo,mxf,asf,flv,ogg,dv,wav,w64,mp3,aac,flac,aiff,caf"
MAX_SIDE = 16_384
MAX_PIXELS = 8192 * 8192
SLACK_S = 0.001  # Matroska rounds timestamps to the millisecond
# PyAV 18, the last for Python 3.11, must be told to accept tags that are not UTF-8. Later ones always do.
_ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}


class Frame(NamedTuple):
    """A decoded picture, on screen from `time_s` on the file's own clock."""

    time_s: float
    pixels: av.VideoFrame
    pixel_aspect: Fraction

    @property
    def size(self) -> tuple[int, int]:
        """Width and height as a player shows them: upright, in square pixels."""
        width, height = round(self.pixels.width * self.pixel_aspect), self.pixels.height
        return (height, width) if self.quarter_turns % 2 else (width, height)

    @property
    def quarter_turns(self) -> int:
        """Counter-clockwise."""
        return round(self.pixels.rotation / 90) % 4


@dataclass(frozen=True)
class VideoInfo:
    """What a timeline has to know about a video. The size is the one a player shows."""

    width: int
    height: int
    rate: Fraction
    duration_s: float
    timecode: str | None
    has_sound: bool
    recorded: str  # ISO 8601 in local time: the camera's date, or else the file's
    dated: bool = False  # whether that is the camera's


def open_media(file: PathLike | bytes) -> InputContainer:
    """Open a local video or sound file, or the content of one, and nothing that it refers to."""
    if not isinstance(file, bytes) and not (file := Path(file).absolute()).is_file():
        raise FootageError(f"{file} is not a file. Check the path, and that its drive is plugged in.")
    options = {"format_whitelist": CONTAINERS, "protocol_whitelist": "file"}
    try:
        address = io.BytesIO(file) if isinstance(file, bytes) else f"file:{file}"
        return av.open(address, "r", container_options=options, **_ANY_TAGS)
    except av.FFmpegError as error:
        cause = (
            error.strerror if isinstance(error, OSError) else "it is damaged, or not a video or sound file"
        )
        raise FootageError(f"Cannot open {file!s:.1000}: {cause}.") from error


class Video:
    """An open video. Its clock starts at its first picture, which the container stamps `origin_s`."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self._open()
        try:
            self._unread: Iterator[tuple[float, av.VideoFrame]] | None = self._decode()
            first = next(self._unread, None)
            if first is None:
                raise FootageError(f"{self.path} holds no picture that can be decoded.")
        except BaseException:
            self.close()
            raise
        self._unread = chain([first], self._unread)
        self.origin_s = first[0]
        self.info = self._describe(Frame(0.0, first[1], self._pixel_aspect))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._unread = None
        self._container.close()

    def frames(self, start_s: float = 0.0, end_s: float = math.inf) -> Iterator[Frame]:
        """Every frame that is on screen at some time from `start_s` up to `end_s`."""
        showing = None
        for stamp_s, pixels in self._from_before(start_s):
            frame = Frame(stamp_s - self.origin_s, pixels, self._pixel_aspect)
            if frame.time_s <= start_s + SLACK_S:
                showing = frame
                continue
            if showing is not None:
                yield showing
                showing = None
            if frame.time_s >= end_s - SLACK_S:
                return
            yield frame
        if showing is not None and start_s < self.end_of(showing):
            yield showing

    def frame_at(self, time_s: float) -> Frame:
        """The frame on screen at `time_s`."""
        frame = next(self.frames(time_s), None)
        if frame is None:
            raise FootageError(f"{self.path} ends before {time_s:.2f} s.")
        return frame

    def end_of(self, last: Frame) -> float:
        """When a frame with none after it leaves the screen."""
        return last.time_s + max(float(last.pixels.duration * self._tick), float(1 / self._rate))

    def _open(self) -> None:
        self._container = open_media(self.path)
        streams = [
            stream
            for stream in self._container.streams.video
            if stream.codec_context and not stream.disposition & av.stream.Disposition.attached_pic
        ]
        if not streams:
            self._container.close()
            raise FootageError(f"{self.path} holds no video track in a codec that can be read.")
        self._stream = stream = max(
            streams, key=lambda one: one.codec_context.width * one.codec_context.height
        )
        width, height = stream.codec_context.width, stream.codec_context.height
        if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
            self._container.close()
            raise FootageError(
                f"{self.path} is {width}x{height}, past the limit of {MAX_SIDE:,} pixels a side and "
                f"{MAX_PIXELS:,} in all. Scale it down."
            )
        stream.codec_context.thread_type = "AUTO"
        self._tick = Fraction(stream.time_base or Fraction(1, av.time_base))
        self._pixel_aspect = Fraction(stream.sample_aspect_ratio or 1)
        self._rate = _nominal_rate(stream.guessed_rate, stream.average_rate)

    def _describe(self, first: Frame) -> VideoInfo:
        container, stream = self._container, self._stream
        tags = {
            key.lower(): value
            for part in (*container.streams, container)
            for key, value in part.metadata.items()
        }
        if stream.duration:
            duration_s = float(stream.duration * self._tick)
        else:
            duration_s = (container.duration or 0) / av.time_base
        shot_at = _camera_date(tags.get("creation_time", ""))
        moment = shot_at or datetime.fromtimestamp(self.path.stat().st_mtime)
        return VideoInfo(
            *first.size,
            rate=self._rate,
            duration_s=duration_s,
            timecode=tags.get("timecode"),
            has_sound=bool(container.streams.audio),
            recorded=moment.astimezone().replace(tzinfo=None).isoformat(timespec="seconds"),
            dated=shot_at is not None,
        )

    def _from_before(self, start_s: float) -> Iterator[tuple[float, av.VideoFrame]]:
        """Stamped pictures from a key frame at or before `start_s`."""
        unread, self._unread = self._unread, None
        if unread is not None and start_s < 1:
            return unread
        if (
            self._container.format.name == "mpeg"
        ):  # it stamps only some frames, so times take a while to settle
            start_s -= 2
        margin_s = 0.0
        while start_s - margin_s > 0:  # containers without an index land late, so ask for earlier and earlier
            try:
                offset = round((self.origin_s + start_s - margin_s) / self._tick)
                self._container.seek(offset, stream=self._stream)
            except av.FFmpegError:
                break
            stamped = self._decode(until_key_s=self.origin_s + start_s + SLACK_S)
            if (first := next(stamped, None)) is not None:
                return chain([first], stamped)
            margin_s = 2 * margin_s + 0.5
        self._container.close()
        self._open()
        return self._decode()

    def _decode(self, until_key_s: float | None = None) -> Iterator[tuple[float, av.VideoFrame]]:
        """Stamped pictures in rising order. After a seek: from a key frame no later than `until_key_s`, or none."""
        by_arrival = self._container.format.name == "avi"  # AVI stores no presentation times
        last_s = None
        for pixels in self._pictures(wanted_s=until_key_s):
            ticks = pixels.dts if by_arrival else pixels.pts
            stamp_s = None if ticks is None else float(ticks * self._tick)
            if last_s is None and until_key_s is not None:
                if stamp_s is not None and stamp_s > until_key_s:
                    return
                if stamp_s is None or not pixels.key_frame:
                    continue
            if stamp_s is None:
                stamp_s = 0.0 if last_s is None else last_s + float(1 / self._rate)
            if last_s is not None and stamp_s <= last_s:
                if stamp_s < last_s - 1:
                    raise FootageError(
                        f"The clock of {self.path} jumps backwards, as it does in recordings joined end to "
                        "end. Add the separate recordings, or remux the file."
                    )
                continue
            last_s = stamp_s
            yield stamp_s, pixels

    def _pictures(self, wanted_s: float | None) -> Iterator[av.VideoFrame]:
        """Whatever decodes: a damaged packet costs its frames, and a cut-off file ends where it ends.

        On the way to the timestamp `wanted_s`, B-frames that are gone by then and that nothing refers to
        are left out. Only H.264 marks them reliably.
        """
        stream = self._stream
        skips = (
            wanted_s is not None
            and stream.codec_context.name == "h264"
            and self._container.format.name != "avi"
        )
        newest = -math.inf
        packets = self._container.demux(stream)
        while True:
            try:
                packet = next(packets, None)
            except av.FFmpegError as error:
                if isinstance(error, OSError):  # the drive, not the file: what follows may be fine
                    raise FootageError(f"Cannot read {self.path}: {error.strerror}.") from error
                packet = None
            if packet is not None and not packet.size:  # the decoder would take it for the end
                continue
            gone = False
            if skips and packet is not None and packet.pts is not None:
                newest = max(newest, packet.pts)
                gone = packet.pts < newest and newest * self._tick <= (wanted_s or 0)
            stream.codec_context.skip_frame = "NONREF" if gone else "DEFAULT"
            try:
                pictures = stream.decode(packet)
            except av.FFmpegError:
                pictures = []
            yield from pictures
            if packet is None:
                return


def showing_at(frames: Iterable[Frame], times_s: Iterable[float]) -> Iterator[Frame]:
    """The one of `frames` that is on screen at each of some rising times. The first and the last stand still."""
    frames = iter(frames)
    showing, coming = next(frames, None), next(frames, None)
    if showing is not None:
        for time_s in times_s:
            while coming is not None and coming.time_s <= time_s + SLACK_S:
                showing, coming = coming, next(frames, None)
            yield showing


def _nominal_rate(guessed: Fraction | None, average: Fraction | None) -> Fraction:
    """The rate a camera was set to. FFmpeg's guess runs into the hundreds when frames come irregularly."""
    if guessed and (not average or guessed < 1.5 * average):
        return Fraction(guessed)
    return Fraction(average or 25).limit_denominator(1001)


def _camera_date(tag: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(tag)
    except ValueError:
        return None
    return moment if moment.year > 1970 else None  # or else its clock was never set
