"""SKALD's search, put to a script: coherence chooses among the shots that suit each sentence."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from skaldkit.coherence import ScoreFunction, beam_search
from skaldkit.editing.casting import MARGIN, Casting
from skaldkit.editing.cuts import cut_kinds
from skaldkit.editing.matching import Pool

MAX_CANDIDATES_PER_SHOT = 200
# A sentence opens on a shot whose fit is within a margin of the best it can have: the wider one if both show
# the same subject, going by their cosine.
LEAD_MARGIN, SAME_SUBJECT_MARGIN, SAME_SUBJECT = 0.08, 0.35, 0.82
NEARBY = 3  # sentences
SHORTFALL = 0.3  # the fit that a shot loses for being much shorter than its share of the sentence
# Rules, in rising order of force. Each outweighs any scorer, and gives way only where nothing else is left.
LESSER_MATCH, RUN_ON, ALIKE, OFF_TOPIC, JUMP = -5e3, -1.5e4, -4e4, -1e5, -1e6


class Slot(NamedTuple):
    """The candidates for one clip."""

    rows: np.ndarray
    bonus: np.ndarray
    ids: np.ndarray | None  # no id is used twice


@dataclass(frozen=True)
class Search:
    scorer: ScoreFunction
    beam_size: int
    text_weight: float
    candidates_per_shot: int

    def improve(self, casting: Casting) -> None:
        """Recast for coherence. Where the shots then chosen are too short, add one and search that sentence again."""
        unsettled: Collection[int] = range(len(casting.rows))
        while unsettled:
            slots = [
                slot
                for sentence in range(len(casting.rows))
                for slot in self._slots(casting, sentence, unsettled)
            ]
            rows = self.choose(casting.pool, slots)
            casting.recast(
                rows[start:end] for start, end in pairwise([0, *accumulate(map(len, casting.rows))])
            )
            unsettled = set(casting.fill())

    def choose(self, pool: Pool, slots: Sequence[Slot]) -> list[int]:
        """A row for each slot."""
        width = max(len(slot.rows) for slot in slots)
        mask = np.arange(width) < np.array([len(slot.rows) for slot in slots])[:, None]

        def padded(values: Sequence[np.ndarray]) -> np.ndarray:
            return np.stack([np.resize(own, width) for own in values])

        rows = padded([slot.rows for slot in slots])
        ids = [slot.ids for slot in slots if slot.ids is not None]
        cuts = [cut_kinds(pool, before, after) for before, after in pairwise(rows)]
        result = beam_search(
            self.scorer,
            pool.contents.embeddings[rows],
            beam_size=self.beam_size,
            bonus=padded([slot.bonus for slot in slots]),
            shot_ids=padded(ids) if len(ids) == len(slots) else None,
            mask=mask,
            cut_bonus=np.stack([JUMP * cut.jump + ALIKE * cut.alike + RUN_ON * cut.runs_on for cut in cuts])
            if cuts
            else None,
        )
        return rows[np.arange(len(rows)), result.choices.numpy()].tolist()

    def _slots(self, casting: Casting, sentence: int, unsettled: Collection[int]) -> list[Slot]:
        pool, ranking, own = casting.pool, casting.rankings[sentence], casting.rows[sentence]

        def slot(rows: np.ndarray, bonus: np.ndarray) -> Slot:
            apart = sentence * len(pool.lengths_s) if casting.needs.allow_repeats else 0
            return Slot(rows, bonus, rows + apart if len(set(own)) == len(own) else None)

        settled = [slot(np.array([row]), np.zeros(1)) for row in own]
        if sentence not in unsettled:
            return settled
        is_own = np.isin(ranking.rows, own)
        offered = is_own | np.isin(ranking.rows, _shared_parts(casting, sentence))
        places = np.union1d(np.flatnonzero(offered), casting.free_places(sentence, self.candidates_per_shot))
        rows = ranking.rows[places]
        shortfall = np.maximum(0, 1 - pool.lengths_s[rows] * len(own) / casting.needs.durations_s[sentence])
        cosines = pool.contents.embeddings[rows] @ pool.contents.embeddings[own[0]]
        lead_margin = np.where(cosines > SAME_SUBJECT, SAME_SUBJECT_MARGIN, LEAD_MARGIN)
        penalty = np.where(ranking.fit[places] >= ranking.weak_below, LESSER_MATCH, OFF_TOPIC)
        slots = []
        for place in range(len(own)):
            fit = (ranking.later_fit if place else ranking.fit)[places]
            reserved = np.sort(fit[is_own[places]])[::-1]
            if (sentence, place) in casting.pins:
                slots.append(settled[place])
                continue
            suits = fit >= reserved[min(place, len(reserved) - 1)] - (MARGIN if place else lead_margin)
            if place == 0 and len(own) > 1:  # a take may also be entered just before its best part
                suits |= cut_kinds(pool, rows, rows[suits]).runs_on.any(axis=1) & (
                    fit >= reserved[0] - MARGIN
                )
            bonus = self.text_weight * (fit - fit.max() - SHORTFALL * shortfall)
            slots.append(slot(rows, bonus + np.where(suits, 0, penalty)))
        return slots


def _shared_parts(casting: Casting, sentence: int) -> list[int]:
    """What nearby sentences hold of this one's takes. Only by trading those can a take play in its order."""
    takes = casting.pool.contents.shots["take"].array
    own = {takes[row] for row in casting.rows[sentence]}
    nearby = casting.rows[max(0, sentence - NEARBY) : sentence + NEARBY + 1]
    return [row for rows in nearby for row in rows if takes[row] in own]
