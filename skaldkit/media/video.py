"""Opening a user's video, and reading its frames at the times at which a player shows them."""

import io
import math
import re
import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self

import av
import numpy as np
from av.container import InputContainer

from skaldkit.errors import FootageError
from skaldkit.files import PathLike
from skaldkit.media.frame import HDR, Frame, Orientation, with_known_colours

# Only containers that hold their own media. A playlist under a video's name would open other files.
CONTAINERS = "mov,matroska,avi,mpeg,mpegts,mpegvideo,mxf,asf,flv,ogg,dv,wav,w64,mp3,aac,flac,aiff,caf"
MAX_SIDE = 16_384
MAX_PIXELS = 8192 * 8192
SLACK_S = 0.001  # Matroska rounds timestamps to the millisecond
# Of GoPro and Sony, which start a new file for each recording. A phone can pause within one.
_CAMERA_TRACK = re.compile("GoPro MET|Timed Metadata")

Wanted = Callable[[av.Packet], bool]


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
    still: bool = False  # a photo, which lasts as long as it is needed


def open_media(file: PathLike | bytes) -> InputContainer:
    """Open a local video or sound file, or the content of one, and nothing that it refers to."""
    if not isinstance(file, bytes) and not (file := Path(file).absolute()).is_file():
        raise FootageError(f"{file} is not a file. Check the path, and that its drive is plugged in.")
    options = {"format_whitelist": CONTAINERS, "protocol_whitelist": "file"}
    try:
        address = io.BytesIO(file) if isinstance(file, bytes) else f"file:{file}"
        return av.open(address, "r", container_options=options)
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
        self.origin_s, self.orientation = first[0], Orientation.of(first[1])
        self.info = self._describe(frame := self._frame(*first))
        # Whether a reader that knew nothing of HDR, mirrors, borders or second tracks would see the same.
        plain = first[1].color_trc not in HDR and not self.orientation.mirrored and not any(frame.border)
        self.plain = plain and len(self._container.streams.video) == 1

    @property
    def stamps_packets(self) -> bool:
        """Whether each packet says when its frame is shown."""
        return self._container.format.name.partition(",")[0] in ("mov", "matroska", "mpegts", "mxf")

    @property
    def one_recording(self) -> bool:
        """Whether it has a track of readings by a camera that cannot pause. Editing programs drop that."""
        handlers = (stream.metadata.get("handler_name", "") for stream in self._container.streams.data)
        return any(map(_CAMERA_TRACK.search, handlers))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._unread = None
        self._container.close()

    def frames(
        self, start_s: float = 0.0, end_s: float = math.inf, only: Wanted | None = None
    ) -> Iterator[Frame]:
        """Every frame that is on screen at some time from `start_s` up to `end_s`, or those of `only` some packets."""
        showing = None
        for stamp_s, pixels in self._from_before(start_s, only):
            frame = self._frame(stamp_s, pixels)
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

    def _frame(self, stamp_s: float, pixels: av.VideoFrame) -> Frame:
        frame = Frame(stamp_s - self.origin_s, pixels, self._pixel_aspect, self.orientation, self._border)
        return frame if min(frame.aperture) >= 2 else frame._replace(border=(0, 0, 0, 0))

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
        most = max(stream.frames for stream in streams)  # beside the video may lie larger stills
        self._stream = stream = max(
            streams,
            key=lambda one: (one.frames >= most / 5, one.codec_context.width * one.codec_context.height),
        )
        width, height = stream.codec_context.width, stream.codec_context.height
        if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
            self._container.close()
            raise FootageError(
                f"{self.path} is {width}x{height}, past the limit of {MAX_SIDE:,} pixels a side and "
                f"{MAX_PIXELS:,} in all. Scale it down."
            )
        stream.codec_context.thread_type = "AUTO"
        self._tick = _fraction(stream.time_base) or Fraction(1, av.time_base)
        self._pixel_aspect = _fraction(stream.sample_aspect_ratio) or Fraction(1)
        self._border = struct.unpack(
            "<4I", stream.codec_context.coded_side_data.get("frame_cropping", bytes(16))
        )
        guessed, average = _fraction(stream.guessed_rate), _fraction(stream.average_rate)
        steady = guessed and guessed < 1.5 * (average or 160)
        self._rate = guessed if guessed and steady else _usual_rate(self.path, stream.index, guessed, average)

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
        # Apple's tag has the camera's own clock, and outlives an export. The usual one is in UTC.
        local, usual = (
            _camera_date(tags.get(name, "")) for name in ("com.apple.quicktime.creationdate", "creation_time")
        )
        shot_at = local or (usual and usual.astimezone())
        moment = shot_at or datetime.fromtimestamp(self.path.stat().st_mtime)
        return VideoInfo(
            *first.size,
            rate=self._rate,
            duration_s=duration_s,
            timecode=tags.get("timecode"),
            has_sound=bool(container.streams.audio),
            recorded=moment.replace(tzinfo=None).isoformat(timespec="seconds"),
            dated=shot_at is not None,
        )

    def _from_before(self, start_s: float, only: Wanted | None) -> Iterator[tuple[float, av.VideoFrame]]:
        """Stamped pictures from a key frame at or before `start_s`."""
        unread, self._unread = self._unread, None
        if unread is not None and start_s < 1 and only is None:
            return unread
        # It stamps only some frames, so times take a while to settle.
        if self._container.format.name == "mpeg":
            start_s -= 2
        margin_s = 0.0
        while start_s - margin_s > 0:  # containers without an index land late, so ask for earlier and earlier
            try:
                offset = round((self.origin_s + start_s - margin_s) / self._tick)
                self._container.seek(offset, stream=self._stream)
            except av.FFmpegError:
                break
            stamped = self._decode(self.origin_s + start_s + SLACK_S, only)
            if (first := next(stamped, None)) is not None:
                return chain([first], stamped)
            margin_s = 2 * margin_s + 0.5
        self._container.close()
        self._open()
        return self._decode(only=only)

    def _decode(
        self, until_key_s: float | None = None, only: Wanted | None = None
    ) -> Iterator[tuple[float, av.VideoFrame]]:
        """Stamped pictures in rising order. After a seek: from a key frame no later than `until_key_s`, or none."""
        by_arrival = self._container.format.name == "avi"  # AVI stores no presentation times
        last_s = None
        for pixels in self._pictures(until_key_s, only):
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

    def _pictures(self, wanted_s: float | None, only: Wanted | None) -> Iterator[av.VideoFrame]:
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
            if packet is not None and only:
                if not only(packet):
                    continue
                # Drain the decoder first, or the gap would upset the frames' order.
                if packet.is_keyframe and stream.codec_context.has_b_frames:
                    yield from self._decoded(None)
                    stream.codec_context.flush_buffers()
            gone = False
            if skips and packet is not None and packet.pts is not None:
                newest = max(newest, packet.pts)
                gone = packet.pts < newest and newest * self._tick <= (wanted_s or 0)
            stream.codec_context.skip_frame = "NONREF" if gone else "DEFAULT"
            yield from self._decoded(packet)
            if packet is None:
                return

    def _decoded(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        try:
            return [with_known_colours(pixels) for pixels in self._stream.decode(packet)]
        except av.FFmpegError:
            return []


def showing_at(frames: Iterable[Frame], times_s: Iterable[float]) -> Iterator[Frame]:
    """The one of `frames` that is on screen at each of some rising times. The first and the last stand still."""
    frames = iter(frames)
    showing, coming = next(frames, None), next(frames, None)
    if showing is not None:
        for time_s in times_s:
            while coming is not None and coming.time_s <= time_s + SLACK_S:
                showing, coming = coming, next(frames, None)
            yield showing


def _fraction(ratio: Any) -> Fraction | None:
    """PyAV has a ratio of its own."""
    return Fraction(ratio.numerator, ratio.denominator) if ratio else None


def _usual_rate(path: Path, track: int, guessed: Fraction | None, average: Fraction | None) -> Fraction:
    """Where frames come irregularly, FFmpeg's guess may be in the hundreds, and the average counts standstills."""
    with open_media(path) as container, suppress(av.FFmpegError):
        stream = container.streams[track]
        packets = islice(container.demux(stream), 600)
        gaps = np.diff(np.unique([packet.pts for packet in packets if packet.pts is not None]))
        if len(gaps) and (tick := _fraction(stream.time_base)):
            middle = np.quantile(gaps, 0.5, method="lower")
            rate = 1 / (tick * Fraction(gaps[np.abs(gaps - middle) <= 0.3 * middle].mean()))
            return guessed if guessed and abs(rate / guessed - 1) < 0.05 else rate.limit_denominator(1001)
    return average or guessed or Fraction(25)


def _camera_date(tag: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(tag)
    except ValueError:
        return None
    return moment if moment.year > 1970 else None  # or else its clock was never set
