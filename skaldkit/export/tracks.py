"""An Edit as OpenTimelineIO tracks in whole frames, in the terms that each timeline format can express."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import count
from pathlib import Path
from typing import Any, Literal

import opentimelineio as otio
from opentimelineio.opentime import RationalTime, TimeRange

from skaldkit.errors import warn
from skaldkit.export.timecode import SMPTE_RATES, drops_frames, start_frame
from skaldkit.media.sound import SAMPLE_RATE
from skaldkit.media.source import Source
from skaldkit.media.video import SLACK_S
from skaldkit.timeline.edit import Edit
from skaldkit.timeline.frames import Placed, frame_of, place, standard_rate

Format = Literal["otio", "edl", "xml"]
_SOUND_FORMAT = {"samplecharacteristics": {"depth": 16, "samplerate": SAMPLE_RATE}}


@dataclass(frozen=True)
class _Piece:
    """A source on the frames from `first` up to `end`. It begins `start` timeline frames into the source."""

    source: Source | None  # None for black
    first: int
    end: int
    start: float = 0
    frozen: bool = False

    def between(self, first: int, end: int) -> "_Piece":
        return replace(self, first=first, end=end, start=self.start + first - self.first)


class Tracks:
    """Builds the timeline for one format."""

    def __init__(self, edit: Edit, rate: Fraction, form: Format) -> None:
        self.edit, self.rate, self.form = edit, rate, form
        self.placed = place(edit.timeline, rate)
        # An EDL is written with plain frame counts, which `edl` then labels as drop-frame where they are.
        self.clock = float(round(rate) if form == "edl" else rate)
        self._numbers = count()

    def timeline(self, name: str, size: tuple[int, int], source_sound: bool) -> otio.schema.Timeline:
        timeline = otio.schema.Timeline(plain(name), global_start_time=self._time(0))
        tracks = [self._pictures(), *([self._source_sound()] if source_sound else [])]
        tracks += [self._sounds("narration"), self._sounds("music")]
        timeline.tracks.extend([track for track in tracks if len(track)])
        for sentence in self.edit.sentences:
            first, end = (
                frame_of(sentence.at_s + after_s, self.rate) for after_s in (0, sentence.duration_s)
            )
            colour = otio.schema.MarkerColor.RED if sentence.weak_match else otio.schema.MarkerColor.GREEN
            name = plain(sentence.text or f"[{sentence.query}]")
            timeline.tracks.markers.append(otio.schema.Marker(name, self._range(first, end - first), colour))
        if self.form == "xml":
            media = {"video": {"format": _picture_format(size, self.rate)}}
            timeline.metadata["fcp_xml"] = {"media": media, "timecode": _display(self.drop_frame)}
        return timeline

    @property
    def drop_frame(self) -> bool:
        """Whether the timeline's own timecode is drop-frame: it is if most of its footage's is."""
        dropping = (item.count for item in self.placed if drops_frames(item.clip.shot.source.info, self.rate))
        return 2 * sum(dropping) > self.placed[-1].end

    def _pictures(self) -> otio.schema.Track:
        items: list[Any] = []
        shortened = []
        for previous, item in zip([None, *self.placed], self.placed, strict=False):
            live, join = self._live(item), item.opening
            before, after = self._room(previous, item)
            if (before, after) != (join.before, join.after):
                shortened.append(str(self.edit.timeline.index(item.clip)))
            cut = item.first
            if join.kind == "fade" and before + after and self.form != "xml":
                # Two dissolves, to black and from it. Each starts at its cut, as an EDL has them.
                if before:
                    items[-1] = items[-1].between(items[-1].first, cut - before)
                    items += [self._transition(0, before), _Piece(None, cut - before, cut)]
                else:  # the fade's first frame is the black one
                    items.append(_Piece(None, cut, cut + 1))
                    cut, after = cut + 1, after - 1
                items += [self._transition(0, after)] if after else []
            elif before + after:
                half = (before + after) // 2  # the XML knows only transitions with the cut in the middle
                cut += half - before
                items[-1] = items[-1].between(items[-1].first, cut)
                items.append(self._transition(half, before + after - half, dip=join.kind == "fade"))
            items += [live.between(cut, live.end), *self._held(item, live)]
        if shortened:
            warn(
                f"The transitions into clips {', '.join(shortened)} are shorter in the timeline than in a "
                "render, or are cuts: their shots have too few frames to spare, and an editor would take "
                "them from the neighbouring shot. Trim those clips, or shorten the transitions."
            )
        children = [self._clip(item) if isinstance(item, _Piece) else item for item in items]
        return otio.schema.Track("Pictures", children)

    def _room(self, previous: Placed | None, item: Placed) -> tuple[int, int]:
        """The frames on each side of a cut that its transition can take without leaving either shot."""
        join, new = item.opening, self._live(item)
        before, after = join.before, min(join.after, (new.end - new.first) // 2)
        if previous is None:
            return 0, 0 if self.form == "xml" or after < 2 else after
        old = self._live(previous)
        if old.end < previous.end:
            return 0, 0
        if join.kind == "dissolve":
            slack = SLACK_S * self.rate
            before = min(before, max(0, math.floor(new.start - item.clip.shot.start_s * self.rate + slack)))
            spare = previous.clip.shot.end_s * self.rate - old.start - previous.count
            after = min(after, max(0, math.ceil(spare - slack)))
        elif self.form == "xml":  # a dip is black in its middle, and both files must reach to its ends
            spare = previous.clip.shot.source.info.duration_s * self.rate - old.start - previous.count
            before = max(0, min(before, after, round(new.start), round(spare)))
            after = max(0, min(after, before + 1, round(spare)))
        return (before, after) if before + after > 1 else (0, 0)

    def _live(self, item: Placed) -> _Piece:
        """The frames of a clip before any that are held."""
        clip = item.clip
        frames = math.ceil((clip.end_s - clip.start_s - SLACK_S) * self.rate) if clip.hold_s else item.count
        end = item.first + max(1, min(frames, item.count))
        return _Piece(clip.shot.source, item.first, end, self._start(item, clip.start_s))

    def _held(self, item: Placed, live: _Piece) -> list[_Piece]:
        """The XML adapter writes no freeze frames, so there the last frame is cut in again and again."""
        shot, start = item.clip.shot, max(0.0, item.clip.end_s - 1.5 * SLACK_S) * self.rate
        exact = self.form == "otio" and standard_rate(shot.source.info.rate) != self.rate
        last = _Piece(shot.source, live.end, item.end, start if exact else math.floor(start), frozen=True)
        if self.form == "xml":
            return [replace(last, first=at, end=at + 1, frozen=False) for at in range(live.end, item.end)]
        return [last] if live.end < item.end else []

    def _start(self, item: Placed, time_s: float) -> float:
        """A time in a clip's source, in the timeline's frames: whole ones unless the format mixes rates."""
        shot = item.clip.shot
        if standard_rate(shot.source.info.rate) == self.rate:
            return math.floor((time_s + SLACK_S) * self.rate)
        if self.form == "otio":
            return time_s * self.rate
        return max(frame_of(time_s, self.rate), math.ceil((shot.start_s - SLACK_S) * self.rate))

    def _source_sound(self) -> otio.schema.Track:
        pieces = [self._live(item) for item in self.placed if item.clip.shot.source.info.has_sound]
        return self._sound_track("Source sound", ((piece.first, self._clip(piece)) for piece in pieces))

    def _sounds(self, role: str) -> otio.schema.Track:
        sounds = sorted((sound for sound in self.edit.sounds if sound.role == role), key=lambda s: s.at_s)
        lengths_s = {sound.path: sound.end_s for sound in sorted(sounds, key=lambda sound: sound.end_s)}
        clips, end = [], 0
        for sound in sounds:
            whole = math.ceil(lengths_s[sound.path] * self.rate)
            for at_s, length_s in sound.repeats(self.edit.duration_s):
                first, start = max(end, frame_of(at_s, self.rate)), frame_of(sound.start_s, self.rate)
                frames = min(frame_of(at_s + length_s, self.rate) - first, whole - start)
                if frames > 0:
                    media = {"media": {"audio": _SOUND_FORMAT}}
                    reference = self._reference(sound.path, self._range(0, whole), media)
                    clips.append((first, self._named(reference, self._range(start, frames))))
                    end = first + frames
        return self._sound_track(role.capitalize(), clips)

    def _sound_track(self, name: str, clips: Iterable[tuple[int, Any]]) -> otio.schema.Track:
        track, end = otio.schema.Track(name, kind=otio.schema.TrackKind.Audio), 0
        for first, clip in clips:
            if end < first:
                track.append(otio.schema.Gap(source_range=self._range(0, first - end)))
            if self.form == "xml":
                clip.metadata["fcp_xml"] = {"sourcetrack": {"mediatype": "audio", "trackindex": 1}}
            track.append(clip)
            end = first + round(clip.source_range.duration.value)
        return track

    def _clip(self, piece: _Piece) -> Any:
        frames = piece.end - piece.first
        if piece.source is None and self.form == "edl":  # the adapter writes no event for a gap
            black = otio.schema.GeneratorReference(generator_kind="black")
            return otio.schema.Clip("", black, self._range(0, frames), {"cmx_3600": {"reel": "BL"}})
        if piece.source is None:
            return otio.schema.Gap(source_range=self._range(0, frames))
        info = piece.source.info
        rate = standard_rate(info.rate)
        if self.form == "edl" or (self.form == "xml" and rate not in SMPTE_RATES):
            rate = self.rate
        clock = self.clock if rate == self.rate else float(rate)
        origin = RationalTime(start_frame(info, rate), clock)
        whole = TimeRange(origin, RationalTime(math.ceil((info.duration_s - SLACK_S) * rate), clock))
        if self.form == "otio":
            start = RationalTime(origin.value + round(piece.start * rate / self.rate, 6), clock)
        else:
            start = self._time(origin.value_rescaled_to(self.clock) + piece.start)
        media = {"video": _picture_format((info.width, info.height), rate)}
        media |= {"audio": _SOUND_FORMAT} if info.has_sound else {}
        about = {"media": media, "timecode": _display(drops_frames(info, rate))}
        clip = self._named(
            self._reference(piece.source.path, whole, about), TimeRange(start, self._time(frames))
        )
        if piece.frozen:
            clip.effects.append(otio.schema.FreezeFrame())
        return clip

    def _reference(self, path: Path, whole: TimeRange, for_xml: dict[str, Any]) -> Any:
        metadata = {"fcp_xml": for_xml} if self.form == "xml" else {}
        reference = otio.schema.ExternalReference(path.absolute().as_uri(), whole, metadata)
        reference.name = plain(path.name)
        return reference

    def _named(self, reference: Any, source_range: TimeRange) -> Any:
        # The XML adapter would merge clips that are alike in every way.
        unique = {"number": next(self._numbers)} if self.form == "xml" else {}
        return otio.schema.Clip(reference.name, reference, source_range, unique)

    def _transition(self, before: int, after: int, *, dip: bool = False) -> Any:
        name = "Dip to Color Dissolve" if dip else "Cross Dissolve"
        effect = {"name": name, "effectid": name, "effectcategory": "Dissolve"}
        effect |= {"effecttype": "transition", "mediatype": "video"}
        return otio.schema.Transition(
            name,
            otio.schema.TransitionTypes.SMPTE_Dissolve,
            self._time(before),
            self._time(after),
            {"fcp_xml": {"effect": effect}} if self.form == "xml" else {},
        )

    def _time(self, frames: float) -> RationalTime:
        return RationalTime(frames, self.clock)

    def _range(self, first: float, frames: int) -> TimeRange:
        return TimeRange(self._time(first), self._time(frames))


def plain(text: str) -> str:
    """Text on one line, without the control characters that would end an EDL's comment or break XML."""
    return re.sub("[\x00-\x1f\x7f\x85\u2028\u2029\ud800-\udfff\ufffe\uffff]+", " ", text).strip()


def _picture_format(size: tuple[int, int], rate: Fraction) -> dict[str, Any]:
    timebase = {"timebase": round(rate), "ntsc": "FALSE" if rate.denominator == 1 else "TRUE"}
    shape = {"width": size[0], "height": size[1], "pixelaspectratio": "square"}
    return {"samplecharacteristics": {"rate": timebase, **shape}}


def _display(drop_frame: bool) -> dict[str, str]:
    return {"displayformat": "DF" if drop_frame else "NDF"}
