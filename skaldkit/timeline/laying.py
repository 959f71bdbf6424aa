"""Clips end to end: where each sentence and its narration then fall."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from skaldkit.errors import OptionError
from skaldkit.media.source import BLANK
from skaldkit.media.video import SLACK_S
from skaldkit.timeline.parts import Clip, Sentence, Shot, Sound

GLIMPSE_S = 0.2  # the least that a sentence or a clip is squeezed to


def narration_of(sentences: Sequence[Sentence], sounds: Sequence[Sound]) -> dict[int, Sound]:
    """The piece of narration of each sentence that has one."""
    numbers = [number for number, sentence in enumerate(sentences) if sentence.narrated]
    pieces = [sound for sound in sounds if sound.role == "narration"]
    return dict(zip(numbers, pieces, strict=True)) if len(numbers) == len(pieces) else {}


def lay(
    clips: Iterable[Clip], old: Sequence[Sentence], sounds: Sequence[Sound]
) -> tuple[tuple[Clip, ...], tuple[Sentence, ...], tuple[Sound, ...]]:
    """A sentence lasts as long as its clips, unless a narrator sets its time, or it is read over a [clip: ]."""
    timeline: list[Clip] = []
    sentences, at_s = list(old), 0.0
    narrated = any(sound.role == "narration" for sound in sounds)
    for number, group in groupby(clips, key=lambda clip: clip.sentence):
        run, begin_s = [replace(clip, hold_s=0.0) for clip in group], at_s
        sentence = Sentence() if number is None else sentences[number]
        if sentence.pause_s:
            before = timeline[-1] if timeline else Clip(Shot.of(BLANK), 0, GLIMPSE_S)
            run = [replace(before.continued(sentence.pause_s), sentence=number)]
        elif number is not None and (sentence.narrated if sentence.directed else narrated):
            run = lasting(run, sentence.duration_s)
        for clip in run:
            timeline.append(replace(clip, at_s=at_s))
            at_s += clip.duration_s
        if number is not None:
            sentences[number] = replace(sentence, at_s=begin_s, duration_s=at_s - begin_s)
    moved = {
        piece: replace(piece, at_s=max(0.0, piece.at_s + by_s))
        for number, piece in narration_of(old, sounds).items()
        if abs(by_s := sentences[number].at_s - old[number].at_s) > 1e-6
    }
    return tuple(timeline), tuple(sentences), tuple(moved.get(sound, sound) for sound in sounds)


def lasting(clips: list[Clip], duration_s: float) -> list[Clip]:
    """One sentence's clips, made to last `duration_s`. From the last back, those not trimmed give or take time."""
    clips = [clip if clip.planned_s is None else _resized(clip, clip.planned_s) for clip in clips]
    spare_s = duration_s - sum(clip.duration_s for clip in clips)
    for at, clip in reversed(list(enumerate(clips))):
        if not clip.trimmed and abs(spare_s) > 1e-9:
            clips[at] = _resized(clip, max(clip.duration_s + spare_s, min(clip.duration_s, GLIMPSE_S)))
            spare_s -= clips[at].end_s - clip.end_s
    if spare_s < -SLACK_S:
        raise OptionError(
            f"Sentence {clips[0].sentence} is spoken in {duration_s:.2f} s, and its clips would last "
            f"{-spare_s:.2f} s longer. Trim them shorter."
        )
    return [*clips[:-1], replace(clips[-1], hold_s=spare_s if spare_s > 1e-9 else 0.0)]


def _resized(clip: Clip, duration_s: float) -> Clip:
    end_s = min(clip.start_s + duration_s, clip.shot.end_s)
    if abs(end_s - clip.end_s) < 1e-9:
        return clip
    return replace(clip, end_s=end_s, planned_s=clip.planned_s or clip.duration_s)
