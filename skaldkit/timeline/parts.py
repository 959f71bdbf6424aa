"""What an Edit is made of: clips of shots, the sentences that they show, and sounds."""

import hashlib
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, Self

from skaldkit.errors import FootageError, check_choice, check_range
from skaldkit.files import PathLike, fingerprint
from skaldkit.footage.library import Library
from skaldkit.footage.selection import rows_of
from skaldkit.footage.transcripts import Transcripts
from skaldkit.media.photo import LONGEST_S
from skaldkit.media.sound import sound_length_s
from skaldkit.media.source import Source
from skaldkit.script import Line

TRANSITIONS = ("cut", "dissolve", "fade")


@dataclass(frozen=True)
class Shot:
    """A stretch of a source with no cut in it, and how well it suits one sentence."""

    id: str | None  # None where it is not from a library
    source: Source
    start_s: float
    end_s: float
    focus_s: float  # the moment that suits the sentence best
    similarity: float | None = None
    scores: Mapping[str, float] = field(default_factory=dict, hash=False)  # a method's own reasons
    thumbnail: bytes | None = field(default=None, repr=False, compare=False)
    take: str = ""  # shared by the parts of a long take
    weak: bool = False  # it does not show the sentence
    speech: tuple[tuple[float, float], ...] = ()  # when someone is known to speak in it

    @classmethod
    def of(cls, source: Source, start_s: float = 0.0, end_s: float | None = None) -> Self:
        """Some of a file, or all. A photo lasts as long as it is needed."""
        if source.info.still:
            return cls(None, source, 0.0, LONGEST_S, 0.0)
        end_s = source.info.duration_s if end_s is None else end_s
        return cls(None, source, start_s, end_s, (start_s + end_s) / 2)

    @classmethod
    def in_library(cls, library: Library, id_: str, transcripts: Transcripts | None = None) -> Self:
        """A row of `library.shots`."""
        contents = library.contents
        [row] = rows_of(contents, [id_])
        source = contents.source(contents.sources[contents.source_of[row]])
        shot = cls.of(source, *(float(contents.columns[end][row]) for end in ("start_s", "end_s")))
        speech = (transcripts or library.transcripts()).spans(source.fingerprint, shot.start_s, shot.end_s)
        [thumbnail] = library.thumbnails([id_])
        return replace(shot, id=id_, thumbnail=thumbnail, take=contents.shots["take"].iat[row], speech=speech)

    def window(self, duration_s: float) -> tuple[float, float]:
        """Up to `duration_s` of the shot around its focus, starting on a frame."""
        duration_s = min(duration_s, self.end_s - self.start_s)
        lead_s = max(0.0, min(self.focus_s - duration_s / 2, self.end_s - duration_s) - self.start_s)
        rate = self.source.info.rate
        start_s = self.start_s + float(int(lead_s * rate + 1e-6) / rate)
        return start_s, min(start_s + duration_s, self.end_s)


@dataclass(frozen=True)
class Transition:
    """How a clip begins. A dissolve, or a fade through black, is centred on the cut and adds no time."""

    kind: str = "cut"
    duration_s: float = 0.0

    def __post_init__(self) -> None:
        check_choice("transition", self.kind, TRANSITIONS)
        check_range("transition_s", self.duration_s, 0, 10)


@dataclass(frozen=True)
class Clip:
    """The part of a shot that plays from `at_s` on the timeline."""

    shot: Shot
    start_s: float
    end_s: float
    at_s: float = 0.0
    sentence: int | None = None  # counted from 0
    hold_s: float = 0.0  # the last frame stays this long, where recorded speech outlasts the footage
    transition: Transition = Transition()
    runners_up: tuple[Shot, ...] = field(default=(), repr=False)
    coherence: float | None = None  # of the cut into this clip
    trimmed: bool = False  # by the user, so nothing else moves its ends
    planned_s: float | None = (
        None  # how long it would last, where a short shot or a neighbour has changed that
    )
    pinned: bool = field(default=False, compare=False)  # a Draft keeps it through a new search

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s + self.hold_s

    def plays_on_from(self, before: Clip) -> bool:
        """Whether the two are one take that keeps running, with no cut between them."""
        same_take = before.shot.source == self.shot.source and before.shot.take == self.shot.take != ""
        return (same_take or before.shot == self.shot) and before.end_s == self.start_s

    def continued(self, duration_s: float) -> Clip:
        """What follows in its shot. Where that ends, its last frame stays."""
        start_s = min(self.end_s, max(self.start_s, self.shot.end_s - float(1 / self.shot.source.info.rate)))
        end_s = min(start_s + duration_s, self.end_s if self.hold_s else self.shot.end_s)
        start_s = max(self.start_s, min(start_s, end_s - float(1 / self.shot.source.info.rate)))
        return Clip(self.shot, start_s, end_s, hold_s=max(0.0, duration_s - (end_s - start_s)))


@dataclass(frozen=True)
class Sentence(Line):
    """A line of the script, and when its pictures are on screen."""

    at_s: float = 0.0
    duration_s: float = 0.0
    weak_match: bool = False  # none of its shots shows it
    missing: str = ""  # a file that would, but was not on disk
    pace: tuple[
        tuple[float, float], ...
    ] = ()  # of a quote: shares of its letters, and their times in the source

    @classmethod
    def of(cls, line: Line, **more: Any) -> Self:
        return cls(**line.as_fields() | more)


@dataclass(frozen=True)
class Sound:
    """The part of a sound file that plays from `at_s` on the timeline. Music repeats until the edit ends."""

    role: Literal["narration", "music"]
    path: Path = field(compare=False)  # the fingerprint says which sound it is, wherever a copy lies
    fingerprint: str
    start_s: float
    end_s: float
    at_s: float
    synthesised: bool = False  # so `export` writes its file beside the timeline
    wav: bytes | None = field(default=None, repr=False, compare=False)  # until then, this is its only copy

    @classmethod
    def of(cls, role: Literal["narration", "music"], path: PathLike) -> Self:
        """All the sound in a file, from the start of the timeline."""
        path = Path(path).expanduser().resolve()
        length_s = sound_length_s(path)
        return cls(role, path, fingerprint(path), 0.0, length_s, 0.0)

    @classmethod
    def spoken(cls, wav: bytes, length_s: float) -> Self:
        """A synthetic voice, which lives as long as the edit does."""
        name = hashlib.sha256(wav).hexdigest()[:32]
        return cls("narration", Path("narration.wav"), name, 0.0, length_s, 0.0, synthesised=True, wav=wav)

    @property
    def key(self) -> tuple[object, ...]:
        """All that its part of a soundtrack depends on."""
        return self.role, self.fingerprint, self.start_s, self.end_s, self.at_s

    def split(self, times_s: list[float]) -> list[Self]:
        """The pieces between these times."""
        return [replace(self, start_s=start_s, end_s=end_s) for start_s, end_s in pairwise(times_s)]

    def repeats(self, until_s: float) -> Iterator[tuple[float, float]]:
        """When it plays before `until_s`, and for how long."""
        length_s = self.end_s - self.start_s
        times = math.ceil((until_s - self.at_s) / length_s)
        for number in range(times if self.role == "music" else min(times, 1)):
            at_s = self.at_s + number * length_s
            yield at_s, min(length_s, until_s - at_s)

    def check(self) -> None:
        """Raise unless the file is there with the content it had."""
        if self.wav is None and not (self.path.is_file() and fingerprint(self.path) == self.fingerprint):
            state = "has changed" if self.path.is_file() else "is gone"
            raise FootageError(
                f"{self.path}, the edit's {self.role}, {state}. Put it back, or assemble again."
            )
