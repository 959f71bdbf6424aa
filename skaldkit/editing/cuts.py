"""What a viewer sees where one shot follows another. This is the one definition of a jump cut."""

from typing import NamedTuple

import numpy as np

from skaldkit.editing.rules import ALIKE, IDENTICAL, SAME_LAYOUT, SAME_TAKE
from skaldkit.footage.contents import Contents


class Cuts(NamedTuple):
    """Each is [shots before, shots after], and at most one holds for a pair."""

    jump: np.ndarray  # nearly the same picture, so the cut looks like a fault
    alike: np.ndarray  # the same subject from another angle
    runs_on: np.ndarray  # two parts of a take that play as one, with no cut at all

    @property
    def fresh(self) -> np.ndarray:
        return ~(self.jump | self.alike | self.runs_on)


def cut_kinds(contents: Contents, before: np.ndarray, after: np.ndarray) -> Cuts:
    """For each of the rows `before`, followed by each of the rows `after`."""
    first, second = contents.columns[before][:, None], contents.columns[after]
    same_source = contents.source_of[before][:, None] == contents.source_of[after]
    same_take = same_source & (first["take"] == second["take"])
    runs_on = same_take & (first["end_s"] == second["start_s"])
    cosine = contents.embeddings[before] @ contents.embeddings[after].T
    jump = ~runs_on & (cosine > np.where(same_take, SAME_TAKE, IDENTICAL))
    alike = ~runs_on & ~jump & (cosine > ALIKE)
    if alike.any():
        one, other = np.nonzero(alike)
        jump[one, other] = (contents.layouts(before[one]) * contents.layouts(after[other])).sum(
            axis=1
        ) > SAME_LAYOUT
    return Cuts(jump, alike & ~jump, runs_on)
