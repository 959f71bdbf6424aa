"""The sound of an edit: source sound and music under the voice, at one loudness and never clipped."""

import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial
from itertools import chain, groupby
from typing import IO, NamedTuple

import av
import numpy as np
from av.filter import Graph

from skaldkit.files import writing
from skaldkit.media.sound import SAMPLE_RATE, Piece, read_sound
from skaldkit.media.video import Video
from skaldkit.timeline.edit import Edit
from skaldkit.timeline.frames import Join, Placed, takes_of
from skaldkit.timeline.parts import Sound

LOUDNESS_LUFS = -16.0
CEILING_DB = -2.5  # leaves room for what AAC adds to a peak
MAX_BOOST_DB = 20.0  # more would turn the hum of a quiet room into the programme
MAX_VOICE_BOOST_DB = 40.0  # but someone far from the microphone has to be heard
ONE_SIDED_DB = -25.0  # a channel this far below the other holds only noise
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

    def gain_to(self, lufs: float, most_db: float) -> float:
        """The factor that brings the track's integrated loudness (ITU-R BS.1770) to `lufs`."""
        measured, rest = (
            -70.0,
            [np.zeros((4 * _STEP, 2), np.float32)] * (self.length < 4 * _STEP),
        )  # its shortest
        for frame in _filtered(chain(self.blocks(), rest), "ebur128", "metadata=1:framelog=quiet"):
            measured = float(frame.metadata.get("lavfi.r128.I", measured))
        return 1.0 if measured <= -70 else _factor(min(lufs - measured, most_db))

    def centre(self) -> None:
        """Sound from one microphone, on one channel only, goes to both."""
        power = sum(np.square(block).sum(axis=0, dtype=float) for block in self.blocks()) + np.zeros(2)
        if power.min() < power.max() * _factor(ONE_SIDED_DB) ** 2:
            for first in range(0, self.length, _BLOCK):
                block = self.read(first, _BLOCK)
                self.add(first, block[:, [power.argmax()]] - block)

    def pour(self, other: "_Track", first: int, gain: float) -> None:
        for at, block in enumerate(other.blocks()):
            self.add(first + at * _BLOCK, block * np.float32(gain))


def soundtrack(
    edit: Edit,
    placed: Sequence[Placed],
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
        track = cache(lambda role: _Track(files.enter_context(tempfile.TemporaryFile()), length))
        parts = list(_parts(edit, placed, rate, source_sound))
        roles = {part.role for part in parts}
        levelled = loudness_lufs is not None or (len(parts) > 1 and roles != {"background"})
        for part in parts:
            with tempfile.TemporaryFile() as file:
                part.lay(own := _Track(file, part.length))
                if part.role != "music":
                    own.centre()
                most_db = MAX_VOICE_BOOST_DB if part.role == "main" else MAX_BOOST_DB
                track(part.role).pour(own, part.first, own.gain_to(LOUDNESS_LUFS, most_db) if levelled else 1)
        mix = (
            track(*roles) if len(roles) == 1 else _mixed({role: track(role) for role in roles}, track("mix"))
        )
        gain = 1.0
        if loudness_lufs is not None:
            gain = mix.gain_to(loudness_lufs, loudness_lufs - LOUDNESS_LUFS + MAX_BOOST_DB * (len(roles) > 1))
        limiter = f"limit={_factor(CEILING_DB)}:level=0:latency=1"
        first = 0
        for frame in _filtered((block * np.float32(gain) for block in mix.blocks()), "alimiter", limiter):
            frame.pts, frame.time_base = first, Fraction(1, SAMPLE_RATE)
            first += frame.samples
            yield frame


class _Part(NamedTuple):
    """Sound that is levelled as one: the narrator, the music, or a take."""

    role: str  # "main", "background" or "music"
    first: int
    length: int
    lay: Callable[[_Track], None]


def _parts(edit: Edit, placed: Sequence[Placed], rate: Fraction, source_sound: bool) -> Iterator[_Part]:
    for role in ("narration", "music"):
        if sounds := [sound for sound in edit.sounds if sound.role == role]:
            yield _Part(
                role.replace("narration", "main"),
                0,
                _samples(placed[-1].end / rate),
                partial(_lay_sounds, sounds),
            )
    for take in takes_of(placed):
        for heard, own in groupby(take, key=lambda item: edit.voices(item.clip)):
            if heard == "main" or (heard and source_sound):
                yield _clips_part(heard, list(own), rate)


def _clips_part(role: str, run: list[Placed], rate: Fraction) -> _Part:
    """From the sample at which the first frame shows. A transition takes nothing from a quote, and adds nothing."""
    if role == "main":
        run = [replace(item, opening=Join(), closing=Join()) for item in run]
    first, last, path = run[0], run[-1], run[0].clip.shot.source.path
    start_s, shown_s = first.source_span(rate)[0], last.clip.start_s + last.count / rate
    end_s = min(last.source_span(rate)[1], shown_s + last.tail / rate)
    lead_s, count = first.clip.start_s - start_s, _samples(end_s - start_s)
    rise = _samples(max(EDGE_S, lead_s + first.opening.after / rate))
    fall = _samples(max(EDGE_S, max(0.0, end_s - shown_s) + last.closing.before / rate))

    def lay(track: _Track) -> None:
        with Video(path) as video:
            track.lay(read_sound(path, start_s, end_s, origin_s=video.origin_s), 0, count, rise, fall)

    return _Part(role, _samples(first.first / rate - lead_s), count, lay)


def _lay_sounds(sounds: Sequence[Sound], track: _Track) -> None:
    for sound, (at_s, length_s) in (
        (own, when) for own in sounds for when in own.repeats(track.length / SAMPLE_RATE)
    ):
        closes = sound.role == "music" and _samples(at_s + length_s) >= track.length - 1
        track.lay(
            read_sound(sound.wav or sound.path, sound.start_s, sound.start_s + length_s),
            first=_samples(at_s),
            count=_samples(length_s),
            rise=_samples(EDGE_S),
            fall=_samples(min(MUSIC_OUT_S, length_s / 4) if closes else EDGE_S),
        )


def _mixed(tracks: dict[str, _Track], mix: _Track) -> _Track:
    """With the others lowered under the voice."""
    voice = tracks.get("main")
    ducked = _ducking(voice) if voice else None
    for role, track in sorted(tracks.items()):
        for first, block in zip(range(0, mix.length, _BLOCK), track.blocks(), strict=True):
            if ducked is not None and role != "main":
                steps = np.arange(first, first + len(block)) / _STEP - 0.5
                block = block * np.interp(steps, np.arange(len(ducked)), ducked)[:, None]
            mix.add(first, block)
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


def _samples(seconds: float | Fraction) -> int:
    return round(seconds * SAMPLE_RATE)


def _factor(decibels: float) -> float:
    return 10 ** (decibels / 20)
