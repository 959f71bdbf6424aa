"""Step 3: SKALD's beam search. Coherence chooses among the shots that suit each sentence."""

from collections.abc import Collection, Iterator, Sequence
from itertools import chain, groupby, islice, pairwise
from typing import NamedTuple

import numpy as np

from skaldkit.coherence import beam_search
from skaldkit.coherence.abilities import reach_of
from skaldkit.editing.allocate import Allocation
from skaldkit.editing.cuts import cut_kinds
from skaldkit.editing.request import Request
from skaldkit.editing.rules import MARGIN, OPENING_MARGIN, SAME_SUBJECT, SAME_SUBJECT_MARGIN, SHORTFALL, Fault
from skaldkit.editing.scoring import Judge
from skaldkit.errors import LibraryError

# These bound time and memory, and leave a usual script untouched.
_CLIPS_AT_ONCE = 256
_NEARBY_SENTENCES, _NEARBY_CLIPS = 3, 10  # how far a shot can move


class Slot(NamedTuple):
    """The candidates for one clip."""

    rows: np.ndarray
    ids: np.ndarray  # no id is used twice
    bonus: np.ndarray
    faults: np.ndarray

    @classmethod
    def settled(cls, row: int, id_: int) -> Slot:
        return cls(np.array([row]), np.array([id_]), np.zeros(1), np.zeros(1, int))


def search(allocation: Allocation, judge: Judge, request: Request) -> None:
    """Change `allocation`. Where the shots chosen are too short, add one and search that sentence again."""
    unsettled: Sequence[int] = range(len(allocation.rows))
    while unsettled:
        before, durations_s = dict(enumerate(map(list, allocation.rows))), allocation.durations_s.copy()
        stretch_of = np.cumsum([len(own) for own in allocation.rows]) // _CLIPS_AT_ONCE
        for _, sentences in groupby(unsettled, key=stretch_of.__getitem__):
            _search_stretch(allocation, judge, request, list(sentences))
        try:
            unsettled = allocation.fill()
        except LibraryError:  # no shot is left to add, so the earlier choice stands
            allocation.replace(before)
            allocation.durations_s, unsettled = durations_s, []
    allocation.drop_flashes()


def _search_stretch(allocation: Allocation, judge: Judge, request: Request, sentences: list[int]) -> None:
    """Search some sentences, with the clips between and around them as they stand."""
    rows, reach, span = allocation.rows, reach_of(judge.scorer), range(sentences[0], sentences[-1] + 1)
    before = list(chain(*rows[max(0, span.start - reach) : span.start]))[-reach:]
    after = list(chain(*rows[span.stop : span.stop + reach]))[:reach]
    slots = [
        *(Slot.settled(row, -1 - at) for at, row in enumerate(before)),
        *(slot for sentence in span for slot in _slots(allocation, request, sentence, sentences)),
        *(Slot.settled(row, -1 - reach - at) for at, row in enumerate(after)),
    ]
    width = max(len(slot.rows) for slot in slots)
    table = Slot(
        *(np.stack([np.resize(own, width) for own in values]) for values in zip(*slots, strict=True))
    )
    cuts = [cut_kinds(allocation.pool.contents, one, other) for one, other in pairwise(table.rows)]
    unseen = [cut.alike | (cut.runs_on & allocation.needs.keeps_pace) for cut in cuts]  # a pace needs cuts
    cut_faults = np.reshape(
        Fault.JUMP * np.array([cut.jump for cut in cuts], int) + Fault.OTHER_ANGLE * np.array(unseen, int),
        (-1, width, width),
    )
    if allocation.rankings[0].clock is not None:
        fault = 64 * Fault.JUMP if request.order == "footage" else Fault.BACKWARDS
        cut_faults += fault * _backwards(allocation, table.rows, span, len(before))
    columns = beam_search(
        judge.scorer,
        judge.vectors[table.rows],
        beam_size=request.beam_size,
        bonus=table.bonus,
        shot_ids=table.ids,
        mask=np.arange(width) < np.array([len(slot.rows) for slot in slots])[:, None],
        faults=table.faults,
        cut_faults=cut_faults,
    ).choices
    chosen = iter(table.rows[np.arange(len(slots)), columns.numpy()].tolist()[len(before) :])
    allocation.replace({sentence: list(islice(chosen, len(rows[sentence]))) for sentence in span})


def _backwards(allocation: Allocation, table: np.ndarray, span: range, first: int) -> np.ndarray:
    """Which cuts go back in time. The story has placed each opening, and moving one mends no cut."""
    rows, clock = allocation.rows, allocation.rankings[0].clock
    assert clock is not None
    left, entered = clock[table], clock[table]
    openings = np.cumsum([first, *(len(rows[sentence]) for sentence in span)])
    for sentence, at in zip(range(span.start, span.stop + 1), openings[openings < len(table)], strict=False):
        placed = clock[rows[sentence][0]]
        left[at], entered[at] = left[at].clip(min=placed), entered[at].clip(max=placed)
        if placed < clock[rows[sentence - 1][0]]:  # where the story itself goes back, so may the cut
            entered[at] = len(clock)
    return left[:-1, :, None] > entered[1:, None]


def _slots(
    allocation: Allocation, request: Request, sentence: int, searched: Collection[int]
) -> Iterator[Slot]:
    pool, needs = allocation.pool, allocation.needs
    ranking, own = allocation.rankings[sentence], allocation.rows[sentence]

    def ids(rows: np.ndarray, place: int) -> np.ndarray:
        """Where repeats are allowed, a shot counts as another in each sentence, or if need be in each place."""
        if not needs.allow_repeats:
            return rows.astype(int)
        scope = sentence if len(set(own)) == len(own) else sentence + place * len(allocation.rows)
        return rows.astype(int) + scope * len(pool.lengths_s)

    held = np.flatnonzero(np.isin(ranking.rows, own))
    others = _open_places(allocation, request, sentence, searched) if sentence in searched else held
    for place, row in enumerate(own):
        if sentence not in searched or (sentence, place) in needs.pins:
            yield Slot.settled(row, ids(np.array(row), place).item())
            continue
        nearby = np.isin(ranking.rows[held], own[max(0, place - _NEARBY_CLIPS) : place + _NEARBY_CLIPS + 1])
        places = np.union1d(held[nearby], others)
        rows, fits = ranking.rows[places], ranking.later_fit if place else ranking.fit
        bonus, faults = fits[places].astype(float), np.zeros(len(places), int)
        if not ranking.offered:
            # What the allocation gave this place is the standard that any other shot is held to.
            standard = held[np.lexsort((-fits[held], -1.0 * ranking.priority[held]))][
                min(place, len(held) - 1)
            ]
            suits = _suits(allocation, sentence, place, rows, fits[standard] - fits[places])
            ahead = np.sign(1.0 * ranking.priority[places] - ranking.priority[standard])
            fault = np.where(ranking.weak[places], Fault.OFF_TOPIC, Fault.LESSER_MATCH)
            faults = np.where((ahead > 0) | (suits & (ahead == 0)), 0, fault)
            bonus -= SHORTFALL * np.maximum(
                0, 1 - pool.lengths_s[rows] * len(own) / allocation.durations_s[sentence]
            )
        yield Slot(rows, ids(rows, place), request.text_weight * (bonus - bonus.max()), faults)


def _suits(
    allocation: Allocation, sentence: int, place: int, rows: np.ndarray, loss: np.ndarray
) -> np.ndarray:
    """Which of `rows` may take a place in a sentence, given the fit that each would give up."""
    pool, own = allocation.pool, allocation.rows[sentence]
    if place:
        return loss <= MARGIN
    cosines = pool.contents.embeddings[rows] @ pool.contents.embeddings[own[0]]
    suits = loss <= np.where(cosines > SAME_SUBJECT, SAME_SUBJECT_MARGIN, OPENING_MARGIN)
    if len(own) > 1:  # a take may also be entered just before its best part
        suits |= cut_kinds(pool.contents, rows, rows[suits]).runs_on.any(axis=1) & (loss <= MARGIN)
    return suits


def _open_places(
    allocation: Allocation, request: Request, sentence: int, searched: Collection[int]
) -> np.ndarray:
    """The places in a sentence's ranking of the free shots, and of those that it may trade with its neighbours."""
    ranking, rows = allocation.rankings[sentence], allocation.rows
    if ranking.offered:
        traded, most = [row for other in searched for row in rows[other]], len(ranking.rows)
    else:  # only by trading the parts of a take can sentences play it in its order
        takes, most = allocation.pool.contents.shots["take"].array, request.candidates_per_shot
        own = {takes[row] for row in rows[sentence]}
        nearby = (other for other in searched if 0 < abs(other - sentence) <= _NEARBY_SENTENCES)
        traded = [row for other in nearby for row in rows[other] if takes[row] in own][: 4 * _NEARBY_CLIPS]
    return np.union1d(np.flatnonzero(np.isin(ranking.rows, traded)), allocation.free_places(sentence, most))
