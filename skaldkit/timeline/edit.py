"""The Edit: which pictures and sounds play when. It is immutable, and renders without its library."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby, islice, pairwise
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd

from skaldkit import __version__, display
from skaldkit.cache import cached
from skaldkit.errors import FootageError, LibraryError, OptionError, SkaldError, check_choice, check_range
from skaldkit.files import PathLike
from skaldkit.footage.library import Library
from skaldkit.media.pictures import fitted
from skaldkit.media.source import Source
from skaldkit.media.video import SLACK_S
from skaldkit.timeline import storyboard
from skaldkit.timeline.frames import choose_rate, choose_size
from skaldkit.timeline.parts import Clip, Sentence, Shot, Sound, Transition

MAX_CLIPS = 10_000
MAX_LENGTH_S = 24 * 3600
GLIMPSE_S = 0.2  # the least that a sentence or a clip is squeezed to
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
            length_s = source.info.duration_s
            if (
                not 0 <= start_s < min(end_s, length_s)
                or not end_s <= length_s + 1 / source.info.rate + SLACK_S
            ):
                raise OptionError(
                    f"Cut {number} runs from {start_s:g} to {end_s:g} s, but must run forwards "
                    f"within the {length_s:.3f} s of {path}."
                )
            clips.append(Clip(Shot(None, source, start_s, end_s, (start_s + end_s) / 2), start_s, end_s))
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
    def cuts(self) -> list[int]:
        """The numbers of the clips that begin with a cut: not the first, nor one with which a take plays on."""
        return [
            at
            for at, (before, clip) in enumerate(pairwise(self.timeline), 1)
            if not clip.plays_on_from(before)
        ]

    @property
    def weakest_cut(self) -> int | None:
        """The clip that follows least well from what comes before it; None while a cut is not scored."""
        cuts = self.cuts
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
            sentence = None if clip.sentence is None else self.sentences[clip.sentence]
            rows.append(
                {"sentence": clip.sentence, "text": sentence.text if sentence else ""}
                | _shot_row(clip.shot)
                | {"start_s": clip.start_s, "end_s": clip.end_s, "at_s": clip.at_s}
                | {
                    "weak_match": clip.shot.weak or bool(sentence and sentence.weak_match),
                    "coherence": clip.coherence,
                }
                | {"hold_s": clip.hold_s, "query": sentence.query if sentence else ""}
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
        rest = (
            replace(clip, transition=Transition() if clip.plays_on_from(before) else transition)
            for before, clip in pairwise(self.timeline)
        )
        return replace(self, timeline=(self.timeline[0], *rest))

    def with_music(self, path: PathLike | None) -> Self:
        """Play a sound file under the whole edit, in place of any earlier music. None takes it away."""
        music = () if path is None else (Sound.of("music", path),)
        return replace(self, sounds=(*(sound for sound in self.sounds if sound.role != "music"), *music))

    def with_clips(self, clips: Iterable[Clip]) -> Self:
        """Lay `clips` end to end. Sentences move with their clips, unless recorded speech pins them down."""
        timeline: list[Clip] = []
        sentences, at_s = list(self.sentences), 0.0
        for number, group in groupby(clips, key=lambda clip: clip.sentence):
            run, begin_s = [replace(clip, hold_s=0.0) for clip in group], at_s
            if number is not None and self.narrated:
                run = _lasting(run, sentences[number].duration_s)
            for clip in run:
                timeline.append(replace(clip, at_s=at_s))
                at_s += clip.duration_s
            if number is not None:
                sentences[number] = replace(sentences[number], at_s=begin_s, duration_s=at_s - begin_s)
        check_size(len(timeline), at_s)
        return replace(self, timeline=tuple(timeline), sentences=tuple(sentences))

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

    def preview(self) -> bytes:
        """A small, quick MP4, for a player in a notebook."""
        self.check_media()
        size, rate = choose_size(self.timeline, None, None), choose_rate(self.timeline, None)
        width, height = fitted(size, PREVIEW_BOX) if max(size) > max(PREVIEW_BOX) else size
        options: Any = {
            "size": (max(width, 16), max(height, 16)),
            "fps": rate / 2 if rate > 30 else rate,
            "crf": 32,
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
            )
            for c in self.timeline
        ]
        sounds = [(s.role, s.fingerprint, s.start_s, s.end_s, s.at_s) for s in self.sounds]
        make = partial(self.render, **options, sound_kbps=48, progress=False)
        return cached("previews", repr((__version__, clips, sounds)), ".mp4", make).read_bytes()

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
    place = {"shot_id": shot.id, "path": str(shot.source.path), "start_s": shot.start_s, "end_s": shot.end_s}
    return {**place, "similarity": shot.similarity, **shot.scores}


def _lasting(clips: list[Clip], duration_s: float) -> list[Clip]:
    """One sentence's clips, made to last `duration_s`. From the last back, those not trimmed give or take time."""
    clips, spare_s = list(clips), duration_s - sum(clip.duration_s for clip in clips)
    for at, clip in reversed(list(enumerate(clips))):
        if not clip.trimmed and abs(spare_s) > 1e-9:
            earliest_s = min(clip.end_s, clip.start_s + GLIMPSE_S)
            clips[at] = replace(clip, end_s=min(max(clip.end_s + spare_s, earliest_s), clip.shot.end_s))
            spare_s -= clips[at].end_s - clip.end_s
    if spare_s < -SLACK_S:
        raise OptionError(
            f"Sentence {clips[0].sentence} is spoken in {duration_s:.2f} s, and its clips would last "
            f"{-spare_s:.2f} s longer. Trim them shorter."
        )
    return [*clips[:-1], replace(clips[-1], hold_s=spare_s if spare_s > 1e-9 else 0.0)]
