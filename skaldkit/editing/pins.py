"""Carrying pinned clips over from one edit into the next search, as they were."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from rapidfuzz import fuzz

from skaldkit.errors import OptionError, warn
from skaldkit.script import Line
from skaldkit.timeline.edit import Edit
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
        moves = _moves([Line(**own.as_fields()) for own in old.sentences], lines, pinned)
        self._runs = {moves[number]: runs[number] for number in pinned if number in moves}
        if lost := [f'"{old.sentences[number]}"' for number in pinned if number not in moves]:
            warn(
                f"The script no longer has {', '.join(lost)}, so what was pinned there is gone. Undo brings it back."
            )

    def places(self, most: int | None) -> dict[Place, str]:
        """As `assemble` takes them: each shot once, and no more than `most` in a sentence."""
        places: dict[str, Place] = {}
        for number, run in sorted(self._runs.items()):
            for at, clip in enumerate(run[:most] if not self._lines[number].directed else []):
                if clip.pinned and clip.shot.id:
                    places.setdefault(clip.shot.id, (number, at))
        return {place: id_ for id_, place in places.items()}

    def restored(self, new: Edit, *, retimed: bool) -> Edit:
        """A sentence whose clips are all pinned gets no others, unless its time has changed."""
        runs = _runs(new)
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
        return new.with_clips(clip for run in runs.values() for clip in run)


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
    return fuzz.ratio(old.query, new.query)
