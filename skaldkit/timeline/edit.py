"""The Edit: which pictures and sounds play when. It is immutable, and renders without its library."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import astuple, dataclass, field, replace
from fractions import Fraction
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd

from skaldkit import display
from skaldkit.cmve.style import Style
from skaldkit.errors import (
    FootageError,
    LibraryError,
    OptionError,
    SkaldError,
    check_choice,
    check_range,
    check_whole,
)
from skaldkit.files import PathLike
from skaldkit.footage.library import Library
from skaldkit.media.source import BLANK, Source
from skaldkit.media.video import SLACK_S
from skaldkit.script import without_line
from skaldkit.timeline import mending, storyboard
from skaldkit.timeline.frames import Rate, choose_rate, choose_size
from skaldkit.timeline.laying import lay, narration_of
from skaldkit.timeline.parts import Clip, Sentence, Shot, Sound, Transition

MAX_CLIPS = 10_000
MAX_LENGTH_S = 24 * 3600
LONGEST_PLAYER_S = 120  # a longer preview would keep a cell waiting


@dataclass(frozen=True, repr=False)
class Edit:
    """A video that is ready to render. Every change returns a new Edit."""

    timeline: tuple[Clip, ...]
    sentences: tuple[Sentence, ...] = ()
    sounds: tuple[Sound, ...] = ()
    rating: float | None = None  # the scorer's 1 to 5, where it has such a scale
    rating_scale: str | None = None  # what that was fitted to: "pseudo-label" or "ratings"
    order: Literal["footage", "free"] = "free"  # whether it follows the order in which the footage was shot
    library: Path | None = field(default=None, compare=False)  # whose footage no output may replace
    style: Style | None = None  # that it was assembled in
    script: str = field(default="", compare=False)  # as it was typed
    options: Mapping[str, Any] = field(default_factory=dict, compare=False)  # of `assemble`, as plain data
    origin: Mapping[str, str] = field(default_factory=dict, compare=False)  # what its Draft was started with

    @classmethod
    def from_cuts(
        cls,
        cuts: Iterable[tuple[PathLike, float, float]],
        *,
        transition: str = "cut",
        transition_s: float = 0.5,
    ) -> Self:
        """An edit that plays each (path, start_s, end_s) in turn."""
        sources: dict[Path, Source] = {}
        clips, cuts = [], list(islice(cuts, MAX_CLIPS + 1))
        check_size(len(cuts), 0)
        for number, cut in enumerate(cuts):
            try:
                name, start, end = cut
                path, start_s, end_s = Path(name), float(start), float(end)
            except (TypeError, ValueError) as error:
                raise OptionError(f"Cut {number} is {cut!r}, but must be (path, start_s, end_s).") from error
            source = sources[path] = sources.get(path) or Source.of(path)
            length_s = Shot.of(source).end_s
            if (
                not 0 <= start_s < min(end_s, length_s)
                or not end_s <= length_s + 1 / source.info.rate + SLACK_S
            ):
                raise OptionError(
                    f"Cut {number} runs from {start_s:g} to {end_s:g} s, but must run forwards "
                    f"within the {length_s:.3f} s of {path}."
                )
            clips.append(Clip(Shot.of(source, start_s, end_s), start_s, end_s))
        if not clips:
            raise OptionError("There are no cuts. Pass at least one (path, start_s, end_s).")
        return cls(()).with_clips(clips).with_transitions(transition, transition_s)

    @classmethod
    def load(cls, path: PathLike, *, footage: PathLike | None = None, as_saved: bool = False) -> Edit:
        """Open an .otio file that `save` or `export` wrote.

        footage: a folder in which to look for files that have moved, unless they moved with the edit.
        as_saved: return the edit as it was saved, even if another program has changed its clips since.
        """
        from skaldkit.export.otio import load

        return load(path, footage=footage, as_saved=as_saved)

    @property
    def duration_s(self) -> float:
        return self.timeline[-1].at_s + self.timeline[-1].duration_s

    @property
    def narrated(self) -> bool:
        return any(sound.role == "narration" for sound in self.sounds)

    @property
    def lettered(self) -> bool:
        """Whether it has a title or a name."""
        return any(sentence.title or sentence.name for sentence in self.sentences)

    @property
    def cuts(self) -> list[int]:
        """The numbers of the clips that begin with a cut: not the first, nor one with which a take plays on."""
        return [
            at
            for at, (before, clip) in enumerate(pairwise(self.timeline), 1)
            if not (clip.plays_on_from(before) or self.sentence_of(clip).pause_s)
        ]

    @property
    def movable(self) -> list[int]:
        """The numbers of the clips that the script does not direct."""
        return [at for at, clip in enumerate(self.timeline) if not self.sentence_of(clip).directed]

    @property
    def weakest_cut(self) -> int | None:
        """The clip that follows least well from what comes before it; None while a cut is not scored."""
        cuts = [at for at in self.cuts if self.timeline[at].shot.id and self.timeline[at - 1].shot.id]
        scored = [(score, at) for at in cuts if (score := self.timeline[at].coherence) is not None]
        return min(scored)[1] if 0 < len(scored) == len(cuts) else None

    @property
    def summary(self) -> str:
        parts = [display.count(len(self.timeline), "clip"), f"{self.duration_s:.1f} s"]
        if self.sentences:
            parts.append("in the footage's order" if self.order == "footage" else "in free order")
        if self.rating is not None:
            scale = " (pseudo-label scale)" if self.rating_scale == "pseudo-label" else ""
            parts.append(f"coherence {self.rating:.1f} of 5{scale}")
        if len(self.timeline) > 2 and self.weakest_cut is not None:
            parts.append(f"weakest cut into clip {self.weakest_cut}")
        return ", ".join(parts) + "."

    @property
    def clips(self) -> pd.DataFrame:
        """What was chosen, a row a clip."""
        rows = []
        for clip in self.timeline:
            sentence = self.sentence_of(clip)
            rows.append(
                {"sentence": clip.sentence, "text": sentence.text}
                | _shot_row(clip.shot)
                | {"start_s": clip.start_s, "end_s": clip.end_s, "at_s": clip.at_s}
                | {
                    "weak_match": clip.shot.weak or sentence.weak_match,
                    "coherence": clip.coherence,
                }
                | {"hold_s": clip.hold_s, "query": sentence.query}
            )
        return pd.DataFrame(rows).astype({"similarity": float, "coherence": float}).rename_axis("clip")

    def runners_up(self, clip: int) -> pd.DataFrame:
        """The shots that `swap` can put in a clip's place, best first. None is in the edit already."""
        return pd.DataFrame(map(_shot_row, self.alternatives(clip))).rename_axis("runner_up")

    def alternatives(self, clip: int) -> list[Shot]:
        """The rows of `runners_up`, as shots."""
        check_range("clip", clip, 0, len(self.timeline) - 1)
        used = {other.shot.id or other.shot for other in self.timeline}
        return [shot for shot in self.timeline[clip].runners_up if (shot.id or shot) not in used]

    def swap(self, clip: int, runner_up: int | str | Shot = 0) -> Self:
        """Put another shot in a clip's place: a runner-up by its rank, or any shot of the library by its id."""
        old, shots = self._mendable(clip), self.alternatives(clip)
        if not isinstance(runner_up, str | Shot):
            if not shots:
                raise OptionError(
                    f"Clip {clip} has no runner-up that is not in the edit already. Add footage. "
                    "In a file, `save` keeps the runners-up and `export` does not."
                )
            check_choice("runner_up", runner_up, range(len(shots)))
            runner_up = shots[runner_up]
        shot = next((own for own in shots if own.id == runner_up), None) or self._shot(runner_up)
        return self._mended(
            [*self.timeline[:clip], mending.swapped(old, shot), *self.timeline[clip + 1 :]], clip
        )

    def trim(self, clip: int, start_s: float, end_s: float) -> Self:
        """Play another part of a clip's shot.

        Under narration its sentence keeps its length: the other clips make up the difference, or else
        the last frame is held.
        """
        check_whole("clip", clip, 0, len(self.timeline) - 1)
        if self.sentence_of(self.timeline[clip]).pause_s:
            raise OptionError(f"Clip {clip} is a pause. Change its length in the script.")
        new = mending.trimmed(self.timeline[clip], clip, start_s, end_s)
        sentences = list(self.sentences)
        # A narrated [clip: ...] sets its sentence's time.
        if (own := self.sentence_of(new)).clip and own.narrated and new.sentence is not None:
            voice = narration_of(sentences, self.sounds).get(new.sentence)
            said_s = voice.end_s - voice.start_s if voice else own.speaking_time_s()
            sentences[new.sentence] = replace(own, duration_s=max(said_s, new.end_s - new.start_s))
        return replace(self, sentences=tuple(sentences)).with_clips(
            [*self.timeline[:clip], new, *self.timeline[clip + 1 :]]
        )

    def split(self, clip: int, at_s: float | None = None) -> Self:
        """Make two clips of one, at a time in its source or else in its middle."""
        two = mending.halves(self._mendable(clip), clip, at_s)
        return self._mended([*self.timeline[:clip], *two, *self.timeline[clip + 1 :]], clip + 1)

    def insert(self, clip: int, shot: str | Shot) -> Self:
        """Add a shot of the library as clip number `clip`, in the sentence of the clip before it."""
        check_whole("clip", clip, 0, len(self.timeline))
        beside = [
            own for own in self.timeline[max(0, clip - 1) : clip + 1] if not self.sentence_of(own).directed
        ]
        if not beside:
            raise OptionError(
                f"The script directs what plays around clip {clip}. Add a [clip: ] or a sentence there."
            )
        spoken_s = self.sentence_of(beside[0]).duration_s if self.narrated else None
        return self._mended(
            mending.with_added(self.timeline, clip, self._shot(shot), beside[0], spoken_s), clip
        )

    def move(self, clip: int, to: int) -> Self:
        """Make a clip number `to`. The sentences stay where they are, and so do the clips that the script directs."""
        self._mendable(clip), self._mendable(to)
        places = self.movable
        order = [at for at in places if at != clip]
        order.insert(places.index(to), clip)
        clips = list(self.timeline)
        for place, at in zip(places, order, strict=True):
            clips[place] = replace(self.timeline[at], sentence=self.timeline[place].sentence)
        return self._mended(clips, min(clip, to))

    def remove(self, clip: int) -> Self:
        """Take a clip out. If it is a sentence's only one, that sentence goes too, with its narration."""
        check_whole("clip", clip, 0, len(self.timeline) - 1)
        clips, number = [*self.timeline[:clip], *self.timeline[clip + 1 :]], self.timeline[clip].sentence
        if not clips:
            raise OptionError("An edit needs a clip, and this is its last. Swap it instead.")
        if number is None or any(own.sentence == number for own in clips):
            return self._mended(clips, clip)
        clips, sentences, sounds = mending.without_sentence(number, clips, self.sentences, self.sounds)
        script = without_line(self.script, number) if self.script and sentences else ""
        return replace(self, sentences=sentences, sounds=sounds, script=script)._mended(clips, clip)

    def _mendable(self, clip: int) -> Clip:
        check_whole("clip", clip, 0, len(self.timeline) - 1)
        if (sentence := self.sentence_of(self.timeline[clip])).directed:
            raise OptionError(f"Clip {clip} is what the script asks for with {sentence}. Change it there.")
        return self.timeline[clip]

    def _shot(self, shot: str | Shot) -> Shot:
        if isinstance(shot, Shot):
            return shot
        if self.library is None:
            raise OptionError(f"{shot!r} is no runner-up, and this edit knows no library to look for it in.")
        return Shot.in_library(Library.of(self.library), shot)

    def _mended(self, clips: list[Clip], first: int) -> Self:
        """With other clips from number `first` on. `rescore` fills in their coherence."""
        clips[first:] = [replace(later, coherence=None) for later in clips[first:]]
        shown = {clip.sentence for clip in clips if not clip.shot.weak}
        sentences = (
            replace(own, weak_match=at not in shown and not own.directed)
            for at, own in enumerate(self.sentences)
        )
        edit = replace(self, sentences=tuple(sentences), rating=None).with_clips(clips)
        joins = {clip.transition for clip in self.timeline} - {Transition()}
        return edit.with_transitions(*astuple(joins.pop())) if len(joins) == 1 else edit

    def excerpt(self, clip: int) -> Edit:
        """One clip by itself, with its title and name."""
        check_whole("clip", clip, 0, len(self.timeline) - 1)
        own, sentence = self.timeline[clip], self.sentence_of(self.timeline[clip])
        alone = replace(own, at_s=0.0, sentence=0, transition=Transition())
        return Edit((alone,), (replace(sentence, at_s=0.0, duration_s=own.duration_s),))

    def with_transitions(self, kind: str, duration_s: float = 0.5) -> Self:
        """Join clips with a "cut", a "dissolve" or a "fade". Where a take plays on, there is no join."""
        transition = Transition(kind, 0.0 if kind == "cut" else duration_s)
        cuts = set(self.cuts)
        rest = (
            replace(clip, transition=transition if at in cuts else Transition())
            for at, clip in enumerate(self.timeline)
        )
        return replace(self, timeline=tuple(rest))

    def with_music(self, path: PathLike | None) -> Self:
        """Play a sound file under the whole edit, in place of any earlier music. None takes it away."""
        music = () if path is None else (Sound.of("music", path),)
        return replace(self, sounds=(*(sound for sound in self.sounds if sound.role != "music"), *music))

    def with_clips(self, clips: Iterable[Clip]) -> Self:
        """Lay `clips` end to end. Sentences move with their clips, and narration with its sentences."""
        timeline, sentences, sounds = lay(clips, self.sentences, self.sounds)
        check_size(len(timeline), sum(clip.duration_s for clip in timeline))
        return replace(self, timeline=timeline, sentences=sentences, sounds=sounds)

    def sentence_of(self, clip: Clip) -> Sentence:
        """An empty one, for a clip that belongs to none."""
        return Sentence() if clip.sentence is None else self.sentences[clip.sentence]

    def voices(self, clip: Clip) -> Literal["main", "background"] | None:
        """How a clip's own sound is heard. Beside a narrator or a quote, nobody else is heard to speak."""
        sentence = self.sentence_of(clip)
        if sentence.pause_s or not clip.shot.source.info.has_sound:
            return None
        if sentence.own_sound:
            return "main"
        talks = any(start_s < clip.end_s and clip.start_s < end_s for start_s, end_s in clip.shot.speech)
        return (
            None
            if talks and (self.narrated or any(each.own_sound for each in self.sentences))
            else "background"
        )

    def check_media(self) -> None:
        """Raise, naming every file that the edit plays and that has changed or gone."""
        sounds = {sound.path: sound for sound in self.sounds}.values()
        files: list[Source | Sound] = [*dict.fromkeys(clip.shot.source for clip in self.timeline), *sounds]
        problems = []
        for file in files:
            try:
                file.check()
            except FootageError as error:
                problems.append(str(error))
        if problems:
            more = [f"And {len(problems) - 10} more."] if len(problems) > 10 else []
            raise FootageError("\n".join(problems[:10] + more))

    def source_files(self) -> Iterator[Path]:
        """What no output may replace: its shots, runners-up and sounds, and all of its library's footage."""
        yield from {shot.source.path for clip in self.timeline for shot in (clip.shot, *clip.runners_up)}
        yield from {sound.path for sound in self.sounds}
        with suppress(LibraryError):  # it may have moved
            yield from Library(self.library, create=False).files if self.library else ()

    def render(self, path: PathLike, **options: Any) -> Path:
        """Write an MP4. The options are those of `skaldkit.render.mp4.render`."""
        from skaldkit.render.mp4 import render

        return render(self, path, **options)

    def export(self, path: PathLike, **options: Any) -> Path:
        """Write a timeline for someone else, of only what plays: .otio, .edl or .xml.

        The options are those of `skaldkit.export.timelines.export`.
        """
        from skaldkit.export.timelines import export

        return export(self, path, **options)

    def save(self, path: PathLike, **options: Any) -> Path:
        """Write an .otio that `load` gives back whole, with runners-up and thumbnails."""
        return self.export(path, whole=True, **options)

    def preview(self, font: PathLike | None = None) -> bytes:
        """A small, quick MP4, for a player in a notebook. Its sound is MP3, since VS Code's cannot play AAC."""
        from skaldkit.render.preview import preview

        return preview(self, font)

    def format(
        self,
        size: tuple[int, int] | None = None,
        aspect: str | None = None,
        fps: Rate | None = None,
        subtitled: bool = False,
    ) -> tuple[tuple[int, int], Fraction]:
        """The size and rate that these options of `render` come to."""
        legible = self.lettered or (subtitled and any(sentence.text for sentence in self.sentences))
        return choose_size(self.timeline, size, aspect, legible), choose_rate(
            self.timeline, fps, bool(self.sentences)
        )

    def as_text(self) -> str:
        """The storyboard, for a terminal."""
        return f"{storyboard.as_text(self.timeline, self.sentences)}\n{self.summary}"

    def __repr__(self) -> str:
        return f"<Edit: {len(self.timeline)} clips, {len(self.sentences)} sentences, {self.duration_s:.1f} s>"

    def _repr_html_(self) -> str:
        try:
            return f"<p><b>{self.summary}</b></p>{storyboard.as_html(self.timeline, self.sentences)}"
        except SkaldError as error:  # its pictures cannot be had
            return f"{self.clips.to_html()}<p>{display.text(error)}</p>"

    def _ipython_display_(self) -> None:
        """A storyboard, which is saved with the notebook, and under it a player, which is not."""
        from IPython.display import display as output

        output({"text/plain": repr(self), "text/html": self._repr_html_()}, raw=True)
        try:
            if self.duration_s > LONGEST_PLAYER_S:
                raise OptionError("Too long to play here: call edit.render(path).")
            player = display.player()
            player.value = self.preview()
        except SkaldError as error:
            print(error)
        else:
            output(player._repr_mimebundle_() | {"text/plain": "Run this cell to play the edit."}, raw=True)


def check_size(clips: int, duration_s: float) -> None:
    if clips > MAX_CLIPS or duration_s > MAX_LENGTH_S + SLACK_S:
        raise OptionError(
            f"The edit is past the limit of {MAX_CLIPS:,} clips or {MAX_LENGTH_S // 3600} hours. "
            "Make it in chapters."
        )


def _shot_row(shot: Shot) -> dict[str, object]:
    place = {
        "shot_id": shot.id,
        "path": "" if shot.source == BLANK else str(shot.source.path),
        "start_s": shot.start_s,
        "end_s": shot.end_s,
    }
    return {**place, "similarity": shot.similarity, **shot.scores}
