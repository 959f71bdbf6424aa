"""Changes to a list of clips. `Edit` offers each as a method, and lays the result out again."""

from collections.abc import Sequence
from dataclasses import replace

from skaldkit.errors import OptionError
from skaldkit.media.video import SLACK_S
from skaldkit.timeline.laying import GLIMPSE_S, narration_of
from skaldkit.timeline.parts import Clip, Sentence, Shot, Sound

ADDED_S = 3.0  # how long a clip that is added lasts, where no narrator decides


def swapped(old: Clip, shot: Shot) -> Clip:
    """A shot that is too short leaves the clip its planned length, for the next one."""
    planned_s = old.planned_s or old.end_s - old.start_s
    start_s, end_s = shot.window(planned_s)
    was = replace(old.shot, focus_s=old.start_s + planned_s / 2)  # so that swapping back gives the same part
    others = (was, *(other for other in old.runners_up if (other.id or other) != (shot.id or shot)))
    planned = planned_s if planned_s > end_s - start_s + 1e-9 else None
    return replace(
        old, shot=shot, start_s=start_s, end_s=end_s, runners_up=others, trimmed=False, planned_s=planned
    )


def trimmed(clip: Clip, number: int, start_s: float, end_s: float) -> Clip:
    shot = clip.shot
    if not (
        shot.start_s - SLACK_S <= start_s
        and end_s <= shot.end_s + SLACK_S
        and max(start_s, shot.start_s) < min(end_s, shot.end_s)
    ):
        raise OptionError(
            f"Clip {number} can run forwards between {shot.start_s:.3f} and {shot.end_s:.3f} s, "
            f"not from {start_s:g} to {end_s:g} s."
        )
    return replace(
        clip, start_s=max(start_s, shot.start_s), end_s=min(end_s, shot.end_s), trimmed=True, planned_s=None
    )


def halves(clip: Clip, number: int, at_s: float | None) -> list[Clip]:
    at_s = (clip.start_s + clip.end_s) / 2 if at_s is None else at_s
    if not clip.start_s + GLIMPSE_S / 2 <= at_s <= clip.end_s - GLIMPSE_S / 2:
        raise OptionError(
            f"Clip {number} runs from {clip.start_s:.2f} to {clip.end_s:.2f} s, so it cannot be split at {at_s:g} s."
        )
    return [replace(clip, end_s=at_s, planned_s=None), replace(clip, start_s=at_s, planned_s=None)]


def with_added(
    clips: Sequence[Clip], at: int, shot: Shot, beside: Clip, spoken_s: float | None
) -> list[Clip]:
    """Where the sentence is spoken in `spoken_s`, its other clips make room."""
    own = [clip for clip in clips if clip.sentence == beside.sentence]
    start_s, end_s = shot.window(spoken_s / (len(own) + 1) if spoken_s else ADDED_S)
    kept = (
        min(1, (spoken_s - (end_s - start_s)) / sum(clip.end_s - clip.start_s for clip in own))
        if spoken_s
        else 1
    )
    shorter = [
        replace(clip, end_s=clip.start_s + kept * (clip.end_s - clip.start_s), planned_s=None)
        if kept < 1 and clip in own
        else clip
        for clip in clips
    ]
    new = Clip(shot, start_s, end_s, sentence=beside.sentence, runners_up=beside.runners_up)
    return [*shorter[:at], new, *shorter[at:]]


def without_sentence(
    number: int, clips: Sequence[Clip], old: Sequence[Sentence], sounds: Sequence[Sound]
) -> tuple[list[Clip], tuple[Sentence, ...], tuple[Sound, ...]]:
    """Its narration goes too. Time that it had borrowed from a neighbour goes back, or their words would meet."""
    sentences, speech = list(old), narration_of(old, sounds)
    gone = old[number]
    if number > 0 and number in speech:
        before = old[number - 1]
        sentences[number - 1] = replace(
            before, duration_s=before.duration_s + speech[number].at_s - gone.at_s
        )
    if piece := speech.get(number + 1):
        after = old[number + 1]
        sentences[number + 1] = replace(
            after, at_s=piece.at_s, duration_s=after.duration_s + after.at_s - piece.at_s
        )
    del sentences[number]
    renumbered = [
        replace(clip, sentence=clip.sentence - 1) if clip.sentence and clip.sentence > number else clip
        for clip in clips
    ]
    return renumbered, tuple(sentences), tuple(sound for sound in sounds if sound is not speech.get(number))
