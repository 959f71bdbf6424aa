"""Edits of the same script, measured with the same yardstick."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

import pandas as pd

from skaldkit.editing.scoring import Judge, ScorerLike
from skaldkit.footage.library import Library
from skaldkit.timeline.edit import Edit
from skaldkit.timeline.parts import Clip

SAME_S = 0.001  # times closer than this are on the same frame


@dataclass(frozen=True)
class Difference:
    """How a clip differs from its counterpart, which is clip number `other` of the other edit."""

    other: int | None = None
    moved: bool = False
    trimmed: bool = False  # another part of the shot plays, or its last frame is held for another time

    @property
    def marks(self) -> list[str]:
        found = {"only here": self.other is None, "moved": self.moved, "trimmed": self.trimmed}
        return [mark for mark, applies in found.items() if applies]


def compare(library: Library, edits: Mapping[str, Edit], scorer: ScorerLike = None) -> pd.DataFrame:
    """A row an edit. One scorer judges them all, whichever method or scorer made them.

    Clips that are no shots of the library count in `clips` and `seconds` alone.
    """
    judge = Judge(library, scorer)
    rows: dict[str, dict[str, float | None]] = {}
    for name, edit in edits.items():
        rows[name] = {"clips": len(edit.timeline), "seconds": edit.duration_s}
        if shots := tuple(clip for clip in edit.timeline if clip.shot.id is not None):
            scored = judge.scored(replace(edit, timeline=shots))
            clips = scored.clips
            rows[name] |= {
                "match": clips["similarity"].mean(),
                "weak matches": sum(sentence.weak_match for sentence in edit.sentences),
                "mean cut": clips["coherence"].mean(),
                "weakest cut": clips["coherence"].min(),
                "coherence (1 to 5)": scored.rating,
            }
    return pd.DataFrame.from_dict(rows, orient="index").dropna(axis="columns", how="all")


def differences(first: Edit, second: Edit) -> tuple[list[Difference], list[Difference]]:
    """For each clip of each edit, how it differs in the other.

    As in a diff of text, a clip that is only pushed along by a change before it has not moved.
    """
    left, right = first.timeline, second.timeline
    ours = [clip.shot.id or _stretch(_most_alike(clip, right)) for clip in left]
    theirs = [clip.shot.id or _stretch(clip) for clip in right]
    blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    in_order = {a + step: b + step for a, b, size in blocks for step in range(size)}
    spare: dict[object, list[int]] = {}
    for b in sorted(set(range(len(right))) - set(in_order.values())):
        spare.setdefault(theirs[b], []).append(b)
    here, there = [Difference()] * len(left), [Difference()] * len(right)
    for a, key in enumerate(ours):
        if a in in_order or spare.get(key):
            b = in_order[a] if a in in_order else spare[key].pop(0)
            trimmed = any(
                abs(getattr(left[a], time) - getattr(right[b], time)) > SAME_S
                for time in ["start_s", "end_s", "hold_s"]
            )
            here[a], there[b] = (Difference(other, a not in in_order, trimmed) for other in (b, a))
    return here, there


def _stretch(clip: Clip) -> tuple[str, float, float]:
    """What names a clip that is no shot of a library."""
    return clip.shot.source.fingerprint, clip.start_s, clip.end_s


def _most_alike(clip: Clip, others: tuple[Clip, ...]) -> Clip:
    """Of the `others` without a shot id, that which overlaps `clip` best in the same file; or else `clip`."""

    def overlap(other: Clip) -> float:
        starts, ends = (clip.start_s, other.start_s), (clip.end_s, other.end_s)
        return (min(ends) - max(starts)) / (max(ends) - min(starts))

    alike = [
        other
        for other in others
        if other.shot.id is None and _stretch(other)[0] == _stretch(clip)[0] and overlap(other) > 0
    ]
    return max(alike, key=overlap, default=clip)
