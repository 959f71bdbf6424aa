"""The Edit: which pictures and sounds play when. It is immutable, and renders without its library."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd

from skaldkit.errors import OptionError, check_choice, check_range
from skaldkit.files import PathLike
from skaldkit.footage.source import Source
from skaldkit.footage.video import SLACK_S

TRANSITIONS = ("cut", "dissolve", "fade")


@dataclass(frozen=True)
class Shot:
    """A stretch of a source with no cut in it, and how well it suits one sentence."""

    id: str | None  # None in an edit made by hand
    source: Source
    start_s: float
    end_s: float
    focus_s: float  # the moment that suits the sentence best
    similarity: float | None = None
    scores: Mapping[str, float] = field(default_factory=dict, hash=False)  # a method's own reasons
    thumbnail: bytes | None = field(default=None, repr=False, compare=False)
    take: str = ""  # shared by the parts of a long take

    def window(self, duration_s: float) -> tuple[float, float]:
        """Up to `duration_s` of the shot around its focus, starting on a frame."""
        duration_s = min(duration_s, self.end_s - self.start_s)
        lead_s = max(0.0, min(self.focus_s - duration_s / 2, self.end_s - duration_s) - self.start_s)
        rate = self.source.info.rate
        start_s = self.start_s + float(int(lead_s * rate) / rate)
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

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s + self.hold_s


@dataclass(frozen=True)
class Sentence:
    """A sentence of the script, and when its pictures are on screen."""

    text: str
    query: str
    at_s: float
    duration_s: float
    weak_match: bool = False


@dataclass(frozen=True)
class Sound:
    """The part of a sound file that plays from `at_s` on the timeline. Music repeats until the edit ends."""

    role: Literal["narration", "music"]
    path: Path = field(compare=False)  # the fingerprint says which sound it is, wherever a copy lies
    fingerprint: str
    start_s: float
    end_s: float
    at_s: float
    synthesised: bool = False  # so its file is in a cache, and `export` copies it beside the timeline


@dataclass(frozen=True, repr=False)
class Edit:
    """A video that is ready to render. Every change returns a new Edit."""

    timeline: tuple[Clip, ...]
    sentences: tuple[Sentence, ...] = ()
    sounds: tuple[Sound, ...] = ()
    rating: float | None = None  # the scorer's 1 to 5, where it has such a scale
    rating_scale: str | None = None  # what that was fitted to: "pseudo-label" or "ratings"
    other_footage: tuple[str, ...] = field(default=(), compare=False)  # paths that a render must not replace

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
        clips = []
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
        """Open an .otio file that `export` wrote.

        footage: a folder in which to look for files that have moved, unless they moved with the edit.
        as_saved: return the edit as it was saved, even if another program has changed its clips since.
        """
        from skaldkit.editing.timelines import load

        return load(path, footage=footage, as_saved=as_saved)

    @property
    def duration_s(self) -> float:
        return self.timeline[-1].at_s + self.timeline[-1].duration_s

    @property
    def narrated(self) -> bool:
        return any(sound.role == "narration" for sound in self.sounds)

    @property
    def weakest_cut(self) -> int | None:
        """The number of the clip that follows least well from what comes before it."""
        scored = [(clip.coherence, at) for at, clip in enumerate(self.timeline) if clip.coherence is not None]
        return min(scored)[1] if scored else None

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
                | {"weak_match": bool(sentence and sentence.weak_match), "coherence": clip.coherence}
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
            raise OptionError(f"Clip {clip} has no runner-up that is not in the edit already. Add footage.")
        choices: Sequence[object] = (
            [shot.id for shot in shots] if isinstance(runner_up, str) else range(len(shots))
        )
        check_choice("runner_up", runner_up, choices)
        shot, old = shots[choices.index(runner_up)], self.timeline[clip]
        others = (old.shot, *(other for other in old.runners_up if other.id != shot.id))
        start_s, end_s = shot.window(old.duration_s)
        clips = list(self.timeline)
        clips[clip] = replace(old, shot=shot, start_s=start_s, end_s=end_s, runners_up=others)
        clips[clip:] = [replace(later, coherence=None) for later in clips[clip:]]  # `rescore` fills them in
        return replace(self.with_clips(clips), rating=None)

    def trim(self, clip: int, start_s: float, end_s: float) -> Self:
        """Play another part of a clip's shot."""
        check_range("clip", clip, 0, len(self.timeline) - 1)
        shot = self.timeline[clip].shot
        if not shot.start_s - SLACK_S <= start_s < end_s <= shot.end_s + SLACK_S:
            raise OptionError(
                f"Clip {clip} can run forwards between {shot.start_s:.3f} and {shot.end_s:.3f} s, "
                f"not from {start_s:g} to {end_s:g} s."
            )
        clips = list(self.timeline)
        clips[clip] = replace(clips[clip], start_s=max(start_s, shot.start_s), end_s=min(end_s, shot.end_s))
        return self.with_clips(clips)

    def with_transitions(self, kind: str, duration_s: float = 0.5) -> Self:
        """Join clips with a "cut", a "dissolve" or a "fade". Where a take plays on, there is no join."""
        transition = Transition(kind, 0.0 if kind == "cut" else duration_s)
        rest = (
            replace(clip, transition=Transition() if _plays_on(before, clip) else transition)
            for before, clip in pairwise(self.timeline)
        )
        return replace(self, timeline=(self.timeline[0], *rest))

    def with_music(self, path: PathLike | None) -> Self:
        """Play a sound file under the whole edit, in place of any earlier music. None takes it away."""
        from skaldkit.editing.audio import whole_file

        music = () if path is None else (whole_file("music", path),)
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
        return replace(self, timeline=tuple(timeline), sentences=tuple(sentences))

    def render(self, path: PathLike, **options: Any) -> Path:
        """Write an MP4. The options are those of `skaldkit.editing.render.render`."""
        from skaldkit.editing.render import render

        return render(self, path, **options)

    def export(self, path: PathLike, **options: Any) -> Path:
        """Write a timeline: .otio, .edl or .xml. The options are those of `skaldkit.editing.timelines.export`."""
        from skaldkit.editing.timelines import export

        return export(self, path, **options)

    def __repr__(self) -> str:
        return f"<Edit: {len(self.timeline)} clips, {len(self.sentences)} sentences, {self.duration_s:.1f} s>"

    def _repr_html_(self) -> str:
        from skaldkit.editing.storyboard import edit_html

        return edit_html(self)

    def _ipython_display_(self) -> None:
        from skaldkit.editing.storyboard import show

        show(self)


def _shot_row(shot: Shot) -> dict[str, object]:
    place = {"shot_id": shot.id, "path": str(shot.source.path), "start_s": shot.start_s, "end_s": shot.end_s}
    return {**place, "similarity": shot.similarity, **shot.scores}


def _plays_on(before: Clip, clip: Clip) -> bool:
    return (
        before.shot.source == clip.shot.source
        and before.end_s == clip.start_s
        and before.shot.take == clip.shot.take != ""
    )


def _lasting(clips: list[Clip], duration_s: float) -> list[Clip]:
    """The same clips, with the last one cut short, run on or held so that together they last `duration_s`."""
    *earlier, last = clips
    left_s = duration_s - sum(clip.duration_s for clip in earlier)
    if left_s < SLACK_S:
        raise OptionError(
            f"Sentence {last.sentence} is spoken in {duration_s:.2f} s, which would leave its last clip "
            "no time. Trim its other clips shorter."
        )
    end_s = min(last.start_s + left_s, last.shot.end_s)
    hold_s = left_s - (end_s - last.start_s)
    return [*earlier, replace(last, end_s=end_s, hold_s=hold_s if hold_s > 1e-9 else 0.0)]
