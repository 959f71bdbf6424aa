"""Reading the sound of a file at the times that its timestamps give."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer

from skaldkit.errors import FileError, FootageError
from skaldkit.media.video import open_media

SAMPLE_RATE = 48_000
MAX_SOUND_S = 6 * 3600
_WARM_UP_S = 0.5  # decoders need a few packets before their output is right
_JUMP_S = 0.015  # timestamps that are off by less are only rounded

Piece = tuple[int, np.ndarray]  # the number of the first sample, and float32 [samples, channels]


class SoundFormat(NamedTuple):
    """Of a file's main sound track, as an editing program has to know it."""

    channels: int = 0
    sample_rate: int = SAMPLE_RATE
    bits: int = 16
    first_channel: int = 0  # among `all_channels`, those of every track
    all_channels: int = 0
    start_s: float = 0.0  # the time of day at which a broadcast WAV begins


def sound_format(path: Path) -> SoundFormat:
    with suppress(FootageError), open_media(path) as container:
        if (main := _main_track(container)) is not None:
            counts = {
                track.index: track.codec_context.channels
                for track in container.streams.audio
                if track.codec_context
            }
            before, sound = sum(own for at, own in counts.items() if at < main.index), main.codec_context
            since = container.metadata.get("time_reference", "")
            start_s = int(since) / sound.sample_rate % 86_400 if since.isdecimal() else 0.0
            bits = 24 if "24" in sound.name else 32 if "32" in sound.name else 16
            return SoundFormat(sound.channels, sound.sample_rate, bits, before, sum(counts.values()), start_s)
    return SoundFormat()


def read_sound(
    file: Path | bytes,
    start_s: float = 0.0,
    end_s: float = math.inf,
    *,
    origin_s: float | None = None,
    sample_rate: int = SAMPLE_RATE,
    layout: str = "stereo",
) -> Iterator[Piece]:
    """The main sound track from `start_s` to `end_s`, in pieces numbered from `start_s`. Gaps have no piece.

    The clock starts at the timestamp `origin_s`, or where the track does.
    """
    with open_media(file) as container:
        stream = _main_track(container)
        if stream is None:
            return
        if origin_s is None:
            origin_s = float((stream.start_time or 0) * (stream.time_base or 0))
        from_s, length = origin_s + start_s, (end_s - start_s) * sample_rate + 0.5
        for stamp_s, samples in _resampled(
            _frames_from(file, container, stream, from_s), sample_rate, layout
        ):
            first = round((stamp_s - from_s) * sample_rate)
            if first >= length:
                return
            wanted = samples[max(0, -first) : int(min(len(samples), length - first))]
            if len(wanted):
                yield max(0, first), wanted


def sound_length_s(path: Path) -> float:
    """How much sound a file really holds."""
    samples = 0
    try:
        for first, piece in read_sound(path, end_s=MAX_SOUND_S + 1):
            samples = first + len(piece)
    except FootageError as error:
        raise FileError(str(error)) from error
    if samples < SAMPLE_RATE // 10:
        raise FileError(f"{path} holds no sound that can be read. Name a WAV, MP3, M4A, FLAC or Ogg file.")
    if samples > MAX_SOUND_S * SAMPLE_RATE:
        raise FileError(f"{path} is longer than the limit of {MAX_SOUND_S // 3600} hours. Cut it shorter.")
    return samples / SAMPLE_RATE


def _main_track(container: InputContainer) -> av.AudioStream | None:
    """The track that a player would pick: the default one, or else the first."""
    tracks = [stream for stream in container.streams.audio if stream.codec_context]
    return min(tracks, key=lambda track: not track.disposition & av.stream.Disposition.default, default=None)


def _frames_from(
    file: Path | bytes, container: InputContainer, stream: av.AudioStream, from_s: float
) -> Iterator[av.AudioFrame]:
    """Decoded sound from some time before the timestamp `from_s`."""
    margin_s = _WARM_UP_S
    begin_s = (container.start_time or 0) / av.time_base
    while from_s - margin_s > begin_s:  # containers without an index land late, so ask for ever earlier
        try:
            container.seek(round((from_s - margin_s) * av.time_base))
        except av.FFmpegError:
            break
        frames = _decoded(container, stream)
        first = next(frames, None)
        if first is not None and first.time is not None and first.time <= from_s - _WARM_UP_S / 4:
            yield from chain([first], frames)
            return
        margin_s *= 4
    if margin_s == _WARM_UP_S:
        yield from _decoded(container, stream)
        return
    with open_media(file) as again:
        yield from _decoded(again, again.streams.audio[container.streams.audio.index(stream)])


def _decoded(container: InputContainer, stream: av.AudioStream) -> Iterator[av.AudioFrame]:
    """Whatever decodes: a damaged packet is a moment of silence, and a cut-off file ends where it ends."""
    try:
        for packet in container.demux(stream):
            try:
                yield from map(_labelled, stream.decode(packet))
            except av.FFmpegError:
                continue
    except av.FFmpegError as error:
        if isinstance(error, OSError):
            raise FootageError(f"Cannot read {container.name}: {error.strerror}.") from error


def _labelled(frame: av.AudioFrame) -> av.AudioFrame:
    """Channels that belong to no loudspeaker are microphones, which FFmpeg will not mix. They are added up."""
    if not re.match(r"\d+ channels|ambisonic", name := frame.layout.name) or name in (
        "1 channels",
        "2 channels",
    ):
        return frame
    samples = frame.to_ndarray()
    samples = samples if frame.format.is_planar else samples.reshape(frame.samples, -1).T
    if samples.dtype.kind != "f":
        samples = samples / 2.0 ** (8 * samples.itemsize - 1) - (samples.dtype.kind == "u")
    mixed = samples[: 1 if name.startswith("ambisonic") else None]  # whose first hears all round
    mono = av.AudioFrame.from_ndarray(
        (mixed.sum(axis=0) / len(mixed) ** 0.5).astype(np.float32)[None], "flt", "mono"
    )
    mono.sample_rate, mono.pts, mono.time_base = frame.sample_rate, frame.pts, frame.time_base
    return mono


def _resampled(
    frames: Iterator[av.AudioFrame], sample_rate: int, layout: str
) -> Iterator[tuple[float, np.ndarray]]:
    """Stamped samples. A new run starts wherever the timestamps jump or the format changes."""
    resampler: av.AudioResampler | None = None
    kind, read_s, written_s = None, 0.0, 0.0

    def convert(frame: av.AudioFrame | None) -> Iterator[tuple[float, np.ndarray]]:
        nonlocal written_s
        for converted in resampler.resample(frame) if resampler else []:
            samples = converted.to_ndarray().reshape(converted.samples, -1)
            yield written_s, np.nan_to_num(samples, posinf=0, neginf=0)
            written_s += converted.samples / sample_rate

    for frame in frames:
        stamp_s = read_s if frame.time is None else frame.time
        if (frame.format.name, frame.layout.name, frame.rate) != kind or abs(stamp_s - read_s) > _JUMP_S:
            yield from convert(None)
            resampler = av.AudioResampler("flt", layout, sample_rate, frame_size=sample_rate // 10)
            kind, read_s, written_s = (frame.format.name, frame.layout.name, frame.rate), stamp_s, stamp_s
        read_s += frame.samples / frame.rate
        frame.pts = None
        yield from convert(frame)
    yield from convert(None)
