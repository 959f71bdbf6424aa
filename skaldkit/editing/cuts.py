"""What a viewer sees where one shot follows another."""

from typing import NamedTuple

import numpy as np

from skaldkit.editing.matching import Pool

# CLIP cosines. Between the first two, editors cut all the time, so the pictures' layout decides.
ALIKE, IDENTICAL, SAME_TAKE = 0.94, 0.98, 0.85
SAME_LAYOUT = 0.6  # the correlation of two thumbnails


class Cuts(NamedTuple):
    """Each is [shots before, shots after], and at most one holds for a pair."""

    jump: np.ndarray  # nearly the same picture, so the cut looks like a fault
    alike: np.ndarray  # the same subject from another angle
    runs_on: np.ndarray  # two parts of a take that play as one, with no cut at all

    @property
    def fresh(self) -> np.ndarray:
        return ~(self.jump | self.alike | self.runs_on)


def cut_kinds(pool: Pool, before: np.ndarray, after: np.ndarray) -> Cuts:
    """For each of the rows `before`, followed by each of the rows `after`."""
    contents = pool.contents
    first, second = contents.columns[before][:, None], contents.columns[after]
    same_source = contents.source_of[before][:, None] == contents.source_of[after]
    same_take = same_source & (first["take"] == second["take"])
    runs_on = same_take & (first["end_s"] == second["start_s"])
    cosine = contents.embeddings[before] @ contents.embeddings[after].T
    jump = ~runs_on & (cosine > np.where(same_take, SAME_TAKE, IDENTICAL))
    alike = ~runs_on & ~jump & (cosine > ALIKE)
    for one, other in np.argwhere(alike):
        jump[one, other] = pool.layout(before[one]) @ pool.layout(after[other]) > SAME_LAYOUT
    return Cuts(jump, alike & ~jump, runs_on)
