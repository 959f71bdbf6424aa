"""The sound of an edit: source sound and music under the voice, at one loudness and never clipped."""

import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial
from itertools import chain, groupby
from typing import IO, NamedTuple, Self

import av
import numpy as np
from av.filter import Graph

from skaldkit import __version__
from skaldkit.cache import cached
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
_BLOCK = 48_000
_SAMPLE_BYTES = 8

Seconds = float | Fraction


class _Track:
    """Stereo sound in a temporary file, so that memory does not grow with its length."""

    def __init__(self, file: IO[bytes], length_s: Seconds, rate: int) -> None:
        self.file, self.rate, self.step = file, rate, rate // 10
        self.length = self.samples(length_s)

    @classmethod
    def silent(cls, file: IO[bytes], length_s: Seconds, rate: int) -> Self:
        file.truncate((track := cls(file, length_s, rate)).length * _SAMPLE_BYTES)
        return track

    def samples(self, seconds: Seconds) -> int:
        return round(seconds * self.rate)

    def read(self, first: int, count: int) -> np.ndarray:
        self.file.seek(first * _SAMPLE_BYTES)
        return np.frombuffer(self.file.read(count * _SAMPLE_BYTES), np.float32).reshape(-1, 2)

    def add(self, first: int, samples: np.ndarray) -> None:
        there = self.read(first, len(samples))
        self.file.seek(first * _SAMPLE_BYTES)
        self.file.write(np.add(there, samples[: len(there)], dtype=np.float32).data)

    def lay(
        self, pieces: Iterable[Piece], at_s: Seconds, length_s: Seconds, rise_s: Seconds, fall_s: Seconds
    ) -> None:
        """Add sound that fades in and out."""
        first, count, rise, fall = map(self.samples, (at_s, length_s, rise_s, fall_s))
        for at, samples in pieces:
            if at < rise or at + len(samples) > count - fall:
                position = np.arange(at, at + len(samples))
                ramp = np.minimum((position + 1) / (rise + 1), (count - position) / (fall + 1)).clip(0, 1)
                samples = samples * ramp[:, None]
            self.add(first + at, samples)

    def blocks(self) -> Iterator[np.ndarray]:
        return (self.read(first, _BLOCK) for first in range(0, self.length, _BLOCK))

    def gain_to(self, lufs: float, most_db: float) -> float:
        """The factor that brings the track's integrated loudness (ITU-R BS.1770) to `lufs`."""
        # A track is padded to the shortest that can be measured.
        rest = [np.zeros((4 * self.step, 2), np.float32)] * (self.length < 4 * self.step)
        measured = -70.0
        for frame in _filtered(chain(self.blocks(), rest), self.rate, "ebur128", "metadata=1:framelog=quiet"):
            measured = float(frame.metadata.get("lavfi.r128.I", measured))
        return 1.0 if measured <= -70 else _factor(min(lufs - measured, most_db))

    def centre(self) -> None:
        """Sound from one microphone, on one channel only, goes to both."""
        power = sum(np.square(block).sum(axis=0, dtype=float) for block in self.blocks()) + np.zeros(2)
        if power.min() < power.max() * _factor(ONE_SIDED_DB) ** 2:
            for first in range(0, self.length, _BLOCK):
                block = self.read(first, _BLOCK)
                self.add(first, block[:, [power.argmax()]] - block)

    def scale(self, gain: float) -> None:
        for first in range(0, self.length, _BLOCK):
            block = self.read(first, _BLOCK) * np.float32(gain)
            self.file.seek(first * _SAMPLE_BYTES)
            self.file.write(block.data)

    def pour(self, other: _Track, at_s: Seconds) -> None:
        for at, block in enumerate(other.blocks()):
            self.add(self.samples(at_s) + at * _BLOCK, block)


def soundtrack(
    edit: Edit,
    placed: Sequence[Placed],
    rate: Fraction,
    *,
    source_sound: bool = True,
    loudness_lufs: float | None = LOUDNESS_LUFS,
    sample_rate: int = SAMPLE_RATE,
    keep: bool = False,
) -> Generator[av.AudioFrame]:
    """The finished sound, exactly as long as the pictures. With `keep`, its parts are cached for the next time."""
    length_s = placed[-1].end / rate
    advice = "Free some space there, or name another temporary folder in TMPDIR."
    with writing("a temporary file", advice):
        folder = tempfile.gettempdir()
    with writing(f"the sound to the temporary folder {folder}", advice), ExitStack() as files:
        track = cache(
            lambda role: _Track.silent(files.enter_context(tempfile.TemporaryFile()), length_s, sample_rate)
        )
        parts = list(_parts(edit, placed, rate, source_sound))
        roles = {part.role for part in parts}
        levelled = loudness_lufs is not None or (len(parts) > 1 and roles != {"background"})
        for part in parts:
            with part.prepared(sample_rate, levelled, keep) as file:
                track(part.role).pour(_Track(file, part.length_s, sample_rate), part.at_s)
        mix = (
            track(*roles) if len(roles) == 1 else _mixed({role: track(role) for role in roles}, track("mix"))
        )
        gain = 1.0
        if loudness_lufs is not None:
            gain = mix.gain_to(loudness_lufs, loudness_lufs - LOUDNESS_LUFS + MAX_BOOST_DB * (len(roles) > 1))
        limiter = f"limit={_factor(CEILING_DB)}:level=0:latency=1"
        first = 0
        for frame in _filtered(
            (block * np.float32(gain) for block in mix.blocks()), sample_rate, "alimiter", limiter
        ):
            frame.pts, frame.time_base = first, Fraction(1, sample_rate)
            first += frame.samples
            yield frame


class _Part(NamedTuple):
    """Sound that is levelled as one: the narrator, the music, or a take."""

    role: str  # "main", "background" or "music"
    at_s: Seconds
    length_s: Seconds
    lay: Callable[[_Track], None]
    made_of: object  # all that `lay` depends on

    def prepared(self, sample_rate: int, levelled: bool, keep: bool) -> IO[bytes]:
        """An open file of its samples."""

        def write(file: IO[bytes]) -> IO[bytes]:
            self.lay(track := _Track.silent(file, self.length_s, sample_rate))
            if self.role != "music":
                track.centre()
            if levelled:
                track.scale(
                    track.gain_to(LOUDNESS_LUFS, MAX_VOICE_BOOST_DB if self.role == "main" else MAX_BOOST_DB)
                )
            return file

        if not keep:
            return write(tempfile.TemporaryFile())
        key = repr(
            (__version__, self.role, round(self.length_s * sample_rate), self.made_of, sample_rate, levelled)
        )
        return cached("pieces", key, ".pcm", lambda path: write(path.open("w+b")).close(), prune=False).open(
            "rb"
        )


def _parts(edit: Edit, placed: Sequence[Placed], rate: Fraction, source_sound: bool) -> Iterator[_Part]:
    for role in ("narration", "music"):
        if sounds := [sound for sound in edit.sounds if sound.role == role]:
            yield _Part(
                role.replace("narration", "main"),
                0,
                placed[-1].end / rate,
                partial(_lay_sounds, sounds),
                [sound.key for sound in sounds],
            )
    for take in takes_of(placed):
        for heard, own in groupby(take, key=lambda item: edit.voices(item.clip)):
            if heard == "main" or (heard and source_sound):
                yield _clips_part(heard, list(own), rate)


def _clips_part(role: str, run: list[Placed], rate: Fraction) -> _Part:
    """From the sample at which the first frame shows. A transition takes nothing from a quote, and adds nothing."""
    if role == "main":
        run = [replace(item, opening=Join(), closing=Join()) for item in run]
    first, last, source = run[0], run[-1], run[0].clip.shot.source
    start_s, shown_s = first.source_span(rate)[0], last.clip.start_s + last.count / rate
    end_s = min(last.source_span(rate)[1], shown_s + last.tail / rate)
    lead_s, length_s = first.clip.start_s - start_s, end_s - start_s
    rise_s = max(EDGE_S, lead_s + first.opening.after / rate)
    fall_s = max(EDGE_S, max(0.0, end_s - shown_s) + last.closing.before / rate)

    def lay(track: _Track) -> None:
        with Video(source.path) as video:
            pieces = read_sound(source.path, start_s, end_s, origin_s=video.origin_s, sample_rate=track.rate)
            track.lay(pieces, 0, length_s, rise_s, fall_s)

    return _Part(
        role, first.first / rate - lead_s, length_s, lay, (source.fingerprint, start_s, rise_s, fall_s)
    )


def _lay_sounds(sounds: Sequence[Sound], track: _Track) -> None:
    for sound in sounds:
        for at_s, length_s in sound.repeats(track.length / track.rate):
            closes = sound.role == "music" and track.samples(at_s + length_s) >= track.length - 1
            pieces = read_sound(
                sound.wav or sound.path, sound.start_s, sound.start_s + length_s, sample_rate=track.rate
            )
            track.lay(pieces, at_s, length_s, EDGE_S, min(MUSIC_OUT_S, length_s / 4) if closes else EDGE_S)


def _mixed(tracks: dict[str, _Track], mix: _Track) -> _Track:
    """With the others lowered under the voice."""
    voice = tracks.get("main")
    ducked = _ducking(voice) if voice else None
    for role, track in sorted(tracks.items()):
        for first, block in zip(range(0, mix.length, _BLOCK), track.blocks(), strict=True):
            if ducked is not None and role != "main":
                steps = np.arange(first, first + len(block)) / mix.step - 0.5
                block = block * np.interp(steps, np.arange(len(ducked)), ducked)[:, None]
            mix.add(first, block)
    return mix


def _ducking(voice: _Track) -> np.ndarray:
    """The other tracks' gain for each tenth of a second: down before a word, and between words."""
    levels = np.array([voice.read(first, voice.step).std() for first in range(0, voice.length, voice.step)])
    speaking = levels > np.quantile(levels, 0.99) * _factor(-26)
    near = np.convolve(np.pad(speaking, 5), np.ones(9), "valid") > 0
    return _factor(BESIDE_VOICE_DB) * _factor(DUCK_DB) ** np.convolve(near, np.ones(3) / 3, "valid")


def _filtered(blocks: Iterable[np.ndarray], rate: int, name: str, options: str) -> Iterator[av.AudioFrame]:
    graph, tick = Graph(), Fraction(1, rate)
    source = graph.add_abuffer(sample_rate=rate, format="flt", layout="stereo", time_base=tick)
    graph.link_nodes(source, graph.add(name, options), graph.add("abuffersink")).configure()
    first = 0
    for block in chain(blocks, [None]):
        frame = None
        if block is not None:
            frame = av.AudioFrame.from_ndarray(block.reshape(1, -1), format="flt", layout="stereo")
            frame.sample_rate, frame.time_base, frame.pts = rate, tick, first
            first += len(block)
        graph.push(frame)
        try:
            while isinstance(filtered := graph.pull(), av.AudioFrame):
                yield filtered
        except av.BlockingIOError, av.EOFError:
            continue


def _factor(decibels: float) -> float:
    return 10 ** (decibels / 20)
