"""Carrying pinned clips over from one edit into the next search, as they were."""

from collections import defaultdict
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from rapidfuzz import fuzz
from rapidfuzz.utils import default_process

from skaldkit.errors import OptionError, warn
from skaldkit.script import Line, read_script
from skaldkit.timeline.edit import Edit
from skaldkit.timeline.laying import GLIMPSE_S, lasting, narration_of
from skaldkit.timeline.parts import Clip

Place = tuple[int, int]  # a sentence, and a place among its clips
REWORDED = 60  # the likeness, in percent, from which a sentence is taken for an old one in other words


class Pins:
    """A pin follows its sentence wherever that moves, and through a rewording."""

    def __init__(self, old: Edit, lines: Sequence[Line]) -> None:
        self._old, self._lines, runs = old, lines, _runs(old)
        pinned = [
            number for number, run in runs.items() if number is not None and any(clip.pinned for clip in run)
        ]
        # A quote's sentence has the words that were heard.
        typed = read_script(old.script) if old.script else []
        was = (
            typed if len(typed) == len(old.sentences) else [Line(**own.as_fields()) for own in old.sentences]
        )
        moves = _moves(was, lines, pinned)
        self._runs = {moves[number]: runs[number] for number in pinned if number in moves}
        if lost := [f'"{was[number]}"' for number in pinned if number not in moves] + ["its cuts"] * (
            None in runs
        ):
            warn(
                f"The script no longer has {', '.join(lost)}, so what was pinned there is gone. Undo brings it back."
            )
        for number in (
            own for own in pinned if own in moves and _likeness(was[own], lines[moves[own]]) < 100
        ):
            warn(
                f'"{lines[moves[number]]}" keeps the pins of "{was[number]}". Unpin them if they no longer suit.'
            )

    def places(self, known: Container[str], most: int | None) -> dict[Place, str]:
        """As `assemble` takes them: each shot once, and no more than `most` in a sentence."""
        places: dict[str, Place] = {}
        for number, run in sorted(self._runs.items()):
            for at, clip in enumerate(run[:most] if not self._lines[number].directed else []):
                if clip.pinned and clip.shot.id and clip.shot.id in known:
                    places.setdefault(clip.shot.id, (number, at))
        return {place: id_ for id_, place in places.items()}

    def restored(self, new: Edit, *, retimed: bool) -> Edit:
        """A sentence whose clips are all pinned gets no others, unless its time has changed."""
        runs, new = _runs(new), new if retimed else self._with_old_cuts(new)
        for number, old in self._runs.items():
            kept = {at: replace(clip, sentence=number) for at, clip in enumerate(old) if clip.pinned}
            line, was = self._lines[number], self._old.sentence_of(old[0])
            same_time = not retimed and abs(line.speaking_time_s() - was.speaking_time_s()) < 0.5
            ids = {clip.shot.id for clip in kept.values()}
            whole = line.directed or (len(kept) == len(old) and same_time)
            run = [] if whole else [clip for clip in runs[number] if clip.shot.id not in ids]
            for at, clip in kept.items():
                run.insert(at, clip)
            runs[number] = _fitted(new, number, run)
        clips = [clip for run in runs.values() for clip in run]
        if self._runs and (length_s := new.options.get("length_s")) and not new.narrated:
            with suppress(OptionError):
                clips = _filling(new, clips, length_s)
            if abs((total_s := new.with_clips(clips).duration_s) - length_s) > 0.05:
                warn(
                    f"With its pinned clips the edit lasts {total_s:.1f} s, not {length_s:g}. Trim or unpin some."
                )
        return new.with_clips(clips)

    def _with_old_cuts(self, new: Edit) -> Edit:
        """A cut between sentences may lie a little off their words. Around pinned clips, it lies as it did."""
        before, now = (narration_of(edit.sentences, edit.sounds) for edit in (self._old, new))
        cuts_s = [*(own.at_s for own in new.sentences), new.duration_s]
        for number, run in self._runs.items():
            was, piece = self._old.sentence_of(run[0]), before.get(run[0].sentence or 0)
            if piece and number in now and was.text == self._lines[number].text:
                start_s = now[number].at_s + was.at_s - piece.at_s
                for cut, at_s in [(number, start_s), (number + 1, start_s + was.duration_s)]:
                    between = 0 < cut < len(self._lines) and not any(
                        own.directed for own in self._lines[cut - 1 : cut + 1]
                    )
                    if between and cuts_s[cut - 1] + GLIMPSE_S < at_s < cuts_s[cut + 1] - GLIMPSE_S:
                        cuts_s[cut] = at_s
        spans_s = zip(new.sentences, pairwise(cuts_s), strict=True)
        moved = (replace(own, at_s=at_s, duration_s=end_s - at_s) for own, (at_s, end_s) in spans_s)
        return replace(new, sentences=tuple(moved)) if now and self._runs else new


def _filling(new: Edit, clips: list[Clip], length_s: float) -> list[Clip]:
    """The clips that are free make up a length: by where they end, and then by where they start."""
    fixed = [replace(clip, trimmed=clip.pinned or new.sentence_of(clip).directed) for clip in clips]
    laid = lasting(fixed, length_s)
    lacking_s, filled = laid[-1].hold_s - clips[-1].hold_s, []
    for old, clip in zip(clips, laid, strict=True):
        by_s = 0.0 if clip.trimmed else min(max(0.0, lacking_s), clip.start_s - clip.shot.start_s)
        filled.append(replace(clip, start_s=clip.start_s - by_s, trimmed=old.trimmed, planned_s=None))
        lacking_s -= by_s
    return filled


def _fitted(new: Edit, number: int, run: list[Clip]) -> list[Clip]:
    """Under a narrator, the clips that are not pinned give or take time, and the others only if they must."""
    try:
        fixed = [replace(clip, trimmed=True, planned_s=None) if clip.pinned else clip for clip in run]
        laid = new.with_clips(fixed).timeline
        return [
            old if old.pinned else replace(own, planned_s=None) for old, own in zip(run, laid, strict=True)
        ]
    except OptionError:
        warn(
            f"Sentence {number} is now spoken in less time than its pinned clips last, so they are shortened."
        )
        return [replace(clip, trimmed=False) for clip in run]


def _runs(edit: Edit) -> dict[int | None, list[Clip]]:
    runs = defaultdict(list)
    for clip in edit.timeline:
        runs[clip.sentence].append(clip)
    return runs


def _moves(old: Sequence[Line], new: Sequence[Line], wanted: Sequence[int]) -> dict[int, int]:
    """The new number of each sentence that is still there. Equal sentences keep their order."""
    waiting: dict[Line, list[int]] = {}
    for number, line in enumerate(new):
        waiting.setdefault(line, []).append(number)
    moves = {number: waiting[line].pop(0) for number, line in enumerate(old) if waiting.get(line)}
    free = set(range(len(new))) - set(moves.values())
    pairs = (
        (_likeness(old[one], new[other]), -abs(one - other), one, other)
        for one in set(wanted) - set(moves)
        for other in free
    )
    for likeness, _, one, other in sorted(pairs, reverse=True):
        if likeness >= REWORDED and one not in moves and other in free:
            moves[one] = other
            free.remove(other)
    return moves


def _likeness(old: Line, new: Line) -> float:
    """Of what they ask to be shown, so a new [query] lets go of a pin."""
    if old.directed or new.directed:
        return 100 * (replace(old, title="", name="") == replace(new, title="", name=""))
    return fuzz.ratio(old.query, new.query, processor=default_process)
