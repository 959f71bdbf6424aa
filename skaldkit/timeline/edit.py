"""The Edit: which pictures and sounds play when. It is immutable, and renders without its library."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd

from skaldkit import __version__, display
from skaldkit.cache import cached
from skaldkit.cmve.style import Style
from skaldkit.errors import FootageError, LibraryError, OptionError, SkaldError, check_choice, check_range
from skaldkit.files import PathLike
from skaldkit.footage.library import Library
from skaldkit.media.pictures import fitted
from skaldkit.media.source import BLANK, Source
from skaldkit.media.video import SLACK_S
from skaldkit.timeline import storyboard
from skaldkit.timeline.frames import Rate, choose_rate, choose_size
from skaldkit.timeline.laying import lay
from skaldkit.timeline.parts import Clip, Sentence, Shot, Sound, Transition

MAX_CLIPS = 10_000
MAX_LENGTH_S = 24 * 3600
LONGEST_PLAYER_S = 120  # a longer preview would keep a cell waiting
PREVIEW_BOX = (426, 426)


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
    def load(cls, path: PathLike, *, footage: PathLike | None = None, as_saved: bool = False) -> "Edit":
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
        used = {other.shot.id for other in self.timeline}
        return [shot for shot in self.timeline[clip].runners_up if shot.id not in used]

    def swap(self, clip: int, runner_up: int | str = 0) -> Self:
        """Put a runner-up, named by its rank or its shot id, in a clip's place."""
        shots = self.alternatives(clip)
        if not shots:
            raise OptionError(
                f"Clip {clip} has no runner-up that is not in the edit already. Add footage. "
                "In a file, `save` keeps the runners-up and `export` does not."
            )
        choices: Sequence[object] = (
            [shot.id for shot in shots] if isinstance(runner_up, str) else range(len(shots))
        )
        check_choice("runner_up", runner_up, choices)
        shot, old = shots[choices.index(runner_up)], self.timeline[clip]
        others = (old.shot, *(other for other in old.runners_up if other.id != shot.id))
        start_s, end_s = shot.window(old.duration_s)
        clips = list(self.timeline)
        clips[clip] = replace(old, shot=shot, start_s=start_s, end_s=end_s, runners_up=others, trimmed=False)
        clips[clip:] = [replace(later, coherence=None) for later in clips[clip:]]  # `rescore` fills them in
        sentences = list(self.sentences)
        if old.sentence is not None:
            weak = all(other.shot.weak for other in clips if other.sentence == old.sentence)
            sentences[old.sentence] = replace(sentences[old.sentence], weak_match=weak)
        return replace(self, sentences=tuple(sentences), rating=None).with_clips(clips)

    def trim(self, clip: int, start_s: float, end_s: float) -> Self:
        """Play another part of a clip's shot.

        Under narration its sentence keeps its length: the other clips make up the difference, or else
        the last frame is held.
        """
        check_range("clip", clip, 0, len(self.timeline) - 1)
        shot = self.timeline[clip].shot
        if not shot.start_s - SLACK_S <= start_s < end_s <= shot.end_s + SLACK_S:
            raise OptionError(
                f"Clip {clip} can run forwards between {shot.start_s:.3f} and {shot.end_s:.3f} s, "
                f"not from {start_s:g} to {end_s:g} s."
            )
        clips = list(self.timeline)
        start_s, end_s = max(start_s, shot.start_s), min(end_s, shot.end_s)
        clips[clip] = replace(clips[clip], start_s=start_s, end_s=end_s, trimmed=True)
        return self.with_clips(clips)

    def with_transitions(self, kind: str, duration_s: float = 0.5) -> Self:
        """Join clips with a "cut", a "dissolve" or a "fade". Where a take plays on, there is no join."""
        transition = Transition(kind, 0.0 if kind == "cut" else duration_s)
        cuts = set(self.cuts)
        rest = (
            replace(clip, transition=transition if at in cuts else Transition())
            for at, clip in enumerate(self.timeline)
        )
        return replace(self, timeline=(self.timeline[0], *islice(rest, 1, None)))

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
        self.check_media()
        size, rate = self.format()
        width, height = fitted(size, PREVIEW_BOX) if max(size) > max(PREVIEW_BOX) else size
        options: Any = {"size": (max(width, 16), max(height, 16)), "fps": rate / 2 if rate > 30 else rate}
        options |= {
            "crf": 32,
            "sound_kbps": 48,
            "sound_codec": "mp3",
            "font": font if self.lettered else None,
        }
        clips = [
            (
                c.shot.source.fingerprint,
                c.shot.start_s,
                c.shot.end_s,
                c.start_s,
                c.end_s,
                c.hold_s,
                c.transition,
                self.voices(c),
            )
            for c in self.timeline
        ]
        sounds = [(s.role, s.fingerprint, s.start_s, s.end_s, s.at_s) for s in self.sounds]
        texts = [(s.title, s.name, s.at_s, s.duration_s) for s in self.sentences if s.title or s.name]
        key = repr((__version__, clips, sounds, texts, options))
        return cached("previews", key, ".mp4", partial(self.render, **options, progress=False)).read_bytes()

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
