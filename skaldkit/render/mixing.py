"""The sound of an edit: source sound and music under the voice, at one loudness and never clipped."""

import tempfile
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack
from fractions import Fraction
from functools import cache
from itertools import chain
from pathlib import Path
from typing import IO

import av
import numpy as np
from av.filter import Graph

from skaldkit.files import writing
from skaldkit.media.sound import SAMPLE_RATE, Piece, read_sound
from skaldkit.media.video import Video
from skaldkit.timeline.frames import Placed
from skaldkit.timeline.parts import Sound

LOUDNESS_LUFS = -16.0
CEILING_DB = -2.5  # leaves room for what AAC adds to a peak
MAX_BOOST_DB = 20.0  # more would turn the hum of a quiet room into the programme
BESIDE_VOICE_DB = -6.0  # source sound and music, against the voice, in its pauses
DUCK_DB = -12.0  # and further down while it speaks
EDGE_S = 0.005
MUSIC_OUT_S = 1.5
_STEP = SAMPLE_RATE // 10
_BLOCK = 10 * _STEP
_SAMPLE_BYTES = 8


class _Track:
    """Stereo sound in a temporary file, so that memory does not grow with its length."""

    def __init__(self, file: IO[bytes], length: int) -> None:
        self.file, self.length = file, length
        file.truncate(length * _SAMPLE_BYTES)

    def read(self, first: int, count: int) -> np.ndarray:
        self.file.seek(first * _SAMPLE_BYTES)
        return np.frombuffer(self.file.read(count * _SAMPLE_BYTES), np.float32).reshape(-1, 2)

    def add(self, first: int, samples: np.ndarray) -> None:
        there = self.read(first, len(samples))
        self.file.seek(first * _SAMPLE_BYTES)
        self.file.write((there + samples[: len(there)]).astype(np.float32).tobytes())

    def lay(self, pieces: Iterable[Piece], first: int, count: int, rise: int, fall: int) -> None:
        """Add `count` samples at `first`, fading in over `rise` and out over `fall` of them."""
        for at, samples in pieces:
            position = np.arange(at, at + len(samples))
            ramp = np.minimum((position + 1) / (rise + 1), (count - position) / (fall + 1)).clip(0, 1)
            self.add(first + at, samples * ramp[:, None])

    def blocks(self) -> Iterator[np.ndarray]:
        return (self.read(first, _BLOCK) for first in range(0, self.length, _BLOCK))

    def gain_to(self, lufs: float) -> float:
        """The factor that brings the track's integrated loudness (ITU-R BS.1770) to `lufs`."""
        measured = -70.0
        for frame in _filtered(self.blocks(), "ebur128", "metadata=1:framelog=quiet"):
            measured = float(frame.metadata.get("lavfi.r128.I", measured))
        return 1.0 if measured <= -70 else _factor(min(lufs - measured, MAX_BOOST_DB))


def soundtrack(
    placed: Sequence[Placed],
    sounds: Sequence[Sound],
    rate: Fraction,
    *,
    source_sound: bool = True,
    loudness_lufs: float | None = LOUDNESS_LUFS,
) -> Generator[av.AudioFrame, None, None]:
    """The finished sound, exactly as long as the pictures."""
    length = round(placed[-1].end * SAMPLE_RATE / rate)
    advice = "Free some space there, or name another temporary folder in TMPDIR."
    with writing("a temporary file", advice):
        folder = tempfile.gettempdir()
    with writing(f"the sound to the temporary folder {folder}", advice), ExitStack() as files:
        tracks: dict[str, _Track] = {}

        def track(role: str) -> _Track:
            if role not in tracks:
                tracks[role] = _Track(files.enter_context(tempfile.TemporaryFile()), length)
            return tracks[role]

        if source_sound and any(item.clip.shot.source.info.has_sound for item in placed):
            _lay_clips(track("source"), placed, rate)
        for sound in sounds:
            _lay_sound(track(sound.role), sound)
        mix = next(iter(tracks.values())) if len(tracks) == 1 else _mixed(dict(tracks), track("mix"))
        gain = 1.0 if loudness_lufs is None else mix.gain_to(loudness_lufs)
        limiter = f"limit={_factor(CEILING_DB)}:level=0:latency=1"
        first = 0
        for frame in _filtered((block * np.float32(gain) for block in mix.blocks()), "alimiter", limiter):
            frame.pts, frame.time_base = first, Fraction(1, SAMPLE_RATE)
            first += frame.samples
            yield frame


def _lay_clips(track: _Track, placed: Sequence[Placed], rate: Fraction) -> None:
    """Each clip's own sound, from the sample at which its first frame shows."""

    @cache
    def origin_s(path: Path) -> float:
        with Video(path) as video:
            return video.origin_s

    for item in placed:
        clip, source = item.clip, item.clip.shot.source
        if not source.info.has_sound:
            continue
        start_s, end_s = item.source_span(rate)
        end_s = min(end_s, clip.start_s + (item.count + item.tail) / rate)
        lead_s, tail_s = clip.start_s - start_s, max(0.0, end_s - clip.start_s - item.count / rate)
        track.lay(
            read_sound(source.path, start_s, end_s, origin_s=origin_s(source.path)),
            first=_samples(item.first / rate - lead_s),
            count=_samples(end_s - start_s),
            rise=_samples(max(EDGE_S, lead_s + item.opening.after / rate)),
            fall=_samples(max(EDGE_S, tail_s + item.closing.before / rate)),
        )


def _lay_sound(track: _Track, sound: Sound) -> None:
    for at_s, length_s in sound.repeats(track.length / SAMPLE_RATE):
        closes = sound.role == "music" and _samples(at_s + length_s) >= track.length - 1
        track.lay(
            read_sound(sound.wav or sound.path, sound.start_s, sound.start_s + length_s),
            first=_samples(at_s),
            count=_samples(length_s),
            rise=_samples(EDGE_S),
            fall=_samples(min(MUSIC_OUT_S, length_s / 4) if closes else EDGE_S),
        )


def _mixed(tracks: dict[str, _Track], mix: _Track) -> _Track:
    """Every track at the same loudness, and then the others lowered under the voice."""
    voice = tracks.get("narration")
    ducked = _ducking(voice) if voice else None
    for role, track in tracks.items():
        gain = track.gain_to(LOUDNESS_LUFS)
        for first, block in zip(range(0, mix.length, _BLOCK), track.blocks(), strict=True):
            if ducked is not None and role != "narration":
                steps = np.arange(first, first + len(block)) / _STEP - 0.5
                block = block * np.interp(steps, np.arange(len(ducked)), ducked)[:, None]
            mix.add(first, block * gain)
    return mix


def _ducking(voice: _Track) -> np.ndarray:
    """The other tracks' gain for each tenth of a second: down before a word, and between words."""
    levels = np.array([voice.read(first, _STEP).std() for first in range(0, voice.length, _STEP)])
    speaking = levels > np.quantile(levels, 0.99) * _factor(-26)
    near = np.convolve(np.pad(speaking, 5), np.ones(9), "valid") > 0
    return _factor(BESIDE_VOICE_DB) * _factor(DUCK_DB) ** np.convolve(near, np.ones(3) / 3, "valid")


def _filtered(blocks: Iterable[np.ndarray], name: str, options: str) -> Iterator[av.AudioFrame]:
    graph, tick = Graph(), Fraction(1, SAMPLE_RATE)
    source = graph.add_abuffer(sample_rate=SAMPLE_RATE, format="flt", layout="stereo", time_base=tick)
    graph.link_nodes(source, graph.add(name, options), graph.add("abuffersink")).configure()
    first = 0
    for block in chain(blocks, [None]):
        frame = None
        if block is not None:
            frame = av.AudioFrame.from_ndarray(block.reshape(1, -1), format="flt", layout="stereo")
            frame.sample_rate, frame.time_base, frame.pts = SAMPLE_RATE, tick, first
            first += len(block)
        graph.push(frame)
        try:
            while isinstance(filtered := graph.pull(), av.AudioFrame):
                yield filtered
        except (av.BlockingIOError, av.EOFError):
            continue


def _samples(seconds: float) -> int:
    return round(seconds * SAMPLE_RATE)


def _factor(decibels: float) -> float:
    return 10 ** (decibels / 20)
