"""An Edit laid out in whole frames, as pieces of files on tracks. Every timeline format is written from it."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path

from skaldkit.export.timecode import drops_frames, start_frame
from skaldkit.media.sound import sound_format
from skaldkit.media.source import BLANK
from skaldkit.media.video import SLACK_S, VideoInfo
from skaldkit.timeline.edit import Edit
from skaldkit.timeline.frames import Join, Placed, frame_of, frames_of, place, standard_rate


@dataclass(frozen=True)
class File:
    path: Path
    name: str = field(compare=False)
    rate: Fraction = field(compare=False)  # the timeline's, for a sound file
    length_s: float = field(compare=False)
    info: VideoInfo | None = field(default=None, compare=False)
    start_s: float = field(default=0.0, compare=False)  # the time of day at which a broadcast WAV begins

    def start_frame(self, rate: Fraction) -> int:
        return start_frame(self.info, rate) + frame_of(self.start_s, rate)


BLACK = File(Path(), "", Fraction(1), 0)
# How long a photo is said to last, and where it is entered, to leave room for a dissolve.
STILL_S, STILL_LEAD_S = 12 * 3600, 10


@dataclass(frozen=True)
class Piece:
    """A file on the frames from `first` up to `end`. It begins `start` timeline frames into the file."""

    file: File
    first: int
    end: int
    start: float = 0
    opening: Join = field(default_factory=Join)
    frozen: bool = False
    clip: int | None = None  # the first frame of its clip, which a picture shares with its sound

    @property
    def count(self) -> int:
        return self.end - self.first

    def slid(self, before: int | None = None) -> Piece:
        """With its cut moved to `before` frames into its transition, or else to the middle of that."""
        frames = self.opening.before + self.opening.after
        before = frames // 2 if before is None else before
        by, join = before - self.opening.before, Join(self.opening.kind, before, frames - before)
        return replace(self, first=self.first + by, start=self.start + by, opening=join)


class Layout:
    """The first of `tracks` is `pictures`, which covers every frame. The rest are sound, and may be empty."""

    any_rate = False  # the format needs no timecode, and can start between two of the timeline's frames
    holds_edit = False  # it opens again, so it is worth writing even while footage is missing
    draws_text = moves_photos = False

    def __init__(self, edit: Edit, path: Path, rate: Fraction, size: tuple[int, int], sound: bool) -> None:
        self.edit, self.rate, self.size = edit, rate, size
        self.shortened: list[str] = []  # the clips whose transitions are
        self.name, self.folder = plain(path.stem), path.parent.resolve()
        placed = place(edit.timeline, rate)
        pieces = [part for piece in self._pictures(placed) for part in self.cut_in(piece)]
        ends = [*(piece.first for piece in pieces[1:]), placed[-1].end]
        self.pictures = [replace(piece, end=end) for piece, end in zip(pieces, ends, strict=True)]
        heard = [
            self._live(item) for item in placed if edit.voices(item.clip) in ("main", "background" * sound)
        ]
        self.tracks = {"Pictures": self.pictures, "Source sound": heard}
        self.tracks |= {role.capitalize(): list(self._sounds(role)) for role in ("narration", "music")}
        dropping = sum(item.count for item in placed if drops_frames(item.clip.shot.source.info, rate))
        self.drop_frame = 2 * dropping > placed[-1].end

    def text(self) -> str:
        raise NotImplementedError

    def fit_fade(self, old: Piece | None, new: Piece, join: Join) -> Join:
        """As much of a fade as the format has room for."""
        return join

    def cut_in(self, piece: Piece) -> list[Piece]:
        """What stands for a piece, each part running until the next. A fade goes to black and from it."""
        join, cut = piece.opening, piece.first
        if join.kind != "fade":
            return [piece.slid()]
        skip = 0 if join.before else 1  # with nothing to fade out, the first frame is the black one
        black = Piece(BLACK, cut - join.before, cut + skip, opening=Join("fade", 0, join.before))
        rise = Join("fade", 0, join.after - skip)
        return [black, replace(piece, first=cut + skip, start=piece.start + skip, opening=rise)]

    def markers(self) -> Iterator[tuple[str, int, int, str]]:
        """Each sentence's text, first frame, end and colour."""
        for sentence in self.edit.sentences:
            first, end = frames_of(sentence, self.rate)
            colour = "RED" if sentence.weak_match else "GREEN"
            if not sentence.is_card:
                yield plain(sentence.text or str(replace(sentence, title="", name=""))), first, end, colour
        for kind in () if self.draws_text else ("title", "name"):
            yield from (
                (f"[{kind}: {text}]", first, end, "YELLOW") for text, first, end in self.captions(kind)
            )

    def captions(self, kind: str) -> Iterator[tuple[str, int, int]]:
        """The text, first frame and end of each "title", or of each "name"."""
        for sentence in self.edit.sentences:
            first, end = frames_of(sentence, self.rate)
            if (text := getattr(sentence, kind)) and first < end:
                yield plain(text), first, end

    def losses(self) -> Iterator[str]:
        """What a render has and this timeline cannot hold."""
        if self.edit.lettered and not self.draws_text:
            yield "In this format titles and names are only markers. Export .xml to keep them as text."
        if not self.moves_photos and any(
            piece.file.info and piece.file.info.still for piece in self.pictures
        ):
            yield "In this format photos stand still. Export .xml to keep their motion."
        if self.shortened:
            yield (
                f"The transitions into clips {', '.join(self.shortened)} are shorter in the timeline than in a "
                "render, or are cuts: their shots have too few frames to spare, and an editor would take "
                "them from the neighbouring shot. Trim those clips, or shorten the transitions."
            )

    def _pictures(self, placed: list[Placed]) -> Iterator[Piece]:
        for previous, item in zip([None, *placed], placed, strict=False):
            live, join = self._live(item), self._opening(previous, item)
            if join != item.opening:
                self.shortened.append(str(self.edit.timeline.index(item.clip)))
            yield replace(live, opening=join)
            if live.end < item.end:
                last = max(0.0, item.clip.end_s - 1.5 * SLACK_S) * self.rate
                exact = self.any_rate and live.file.rate != self.rate
                yield Piece(live.file, live.end, item.end, last if exact else math.floor(last), frozen=True)

    def _opening(self, previous: Placed | None, item: Placed) -> Join:
        """As much of a clip's transition as leaves neither shot. After a held frame there is none."""
        old, new = self._live(previous) if previous else None, self._live(item)
        join = replace(item.opening, after=min(item.opening.after, new.count // 2))
        if join.kind == "fade":
            join = self.fit_fade(old, new, join)
        elif previous and old:
            slack = SLACK_S * self.rate
            head = math.floor(new.start - item.clip.shot.start_s * self.rate + slack)
            tail = math.ceil(previous.clip.shot.end_s * self.rate - old.start - old.count - slack)
            join = Join(join.kind, min(join.before, max(0, head)), min(join.after, max(0, tail)))
        return Join() if join.before + join.after < 2 or (old and old.end < new.first) else join

    def _live(self, item: Placed) -> Piece:
        """The frames of a clip before any that are held."""
        clip, rate = item.clip, self.rate
        path, info = clip.shot.source.path.absolute(), clip.shot.source.info
        file = File(path, plain(path.name), standard_rate(info.rate), info.duration_s - SLACK_S, info)
        if info.still:
            file = BLACK if clip.shot.source == BLANK else replace(file, rate=rate, length_s=STILL_S)
            return Piece(file, item.first, item.end, frame_of(STILL_LEAD_S + clip.start_s, rate))
        if file.rate == rate:
            start: float = math.floor((clip.start_s + SLACK_S) * rate)
        elif self.any_rate:
            start = clip.start_s * rate
        else:
            start = max(frame_of(clip.start_s, rate), math.ceil((clip.shot.start_s - SLACK_S) * rate))
        frames = math.ceil((clip.end_s - clip.start_s - SLACK_S) * rate) if clip.hold_s else item.count
        return Piece(file, item.first, item.first + max(1, min(frames, item.count)), start, clip=item.first)

    def _sounds(self, role: str) -> Iterator[Piece]:
        sounds = sorted((sound for sound in self.edit.sounds if sound.role == role), key=lambda s: s.at_s)
        lengths_s = {sound.path: sound.end_s for sound in sorted(sounds, key=lambda sound: sound.end_s)}
        rate, end = self.rate, 0
        starts_s = {path: sound_format(path).start_s if path.is_file() else 0 for path in lengths_s}
        for sound in sounds:
            file = File(
                sound.path.absolute(),
                plain(sound.path.name),
                rate,
                lengths_s[sound.path],
                start_s=starts_s[sound.path],
            )
            for at_s, length_s in sound.repeats(self.edit.duration_s):
                first, start = max(end, frame_of(at_s, rate)), frame_of(sound.start_s, rate)
                frames = min(frame_of(at_s + length_s, rate) - first, math.ceil(file.length_s * rate) - start)
                if frames > 0:
                    end = first + frames
                    yield Piece(file, first, end, start)


def plain(text: str) -> str:
    """Text on one line, without the control characters that would end an EDL's comment or break XML."""
    return re.sub("[\x00-\x1f\x7f\x85\u2028\u2029\ud800-\udfff\ufffe\uffff]+", " ", text).strip()
