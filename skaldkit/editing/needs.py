"""What a script asks of the footage: for each sentence, so much time and so many shots."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from skaldkit.cmve.style import MAX_CLIPS_PER_SENTENCE
from skaldkit.editing.pool import Pool
from skaldkit.editing.request import Request
from skaldkit.editing.rules import PACE_TOLERANCE, SHORTEST_CLIP_S, SHORTEST_SHOT_S, SHOT_LENGTH_S
from skaldkit.errors import LibraryError, OptionError
from skaldkit.footage.selection import rows_of
from skaldkit.script import PAUSE_S
from skaldkit.timeline.edit import check_size


@dataclass(frozen=True)
class Needs:
    durations_s: Sequence[float]
    shot_length_s: float = SHOT_LENGTH_S
    exact: bool = False  # otherwise a sentence may lose its pause, or wait for its pictures
    keeps_pace: bool = False  # a style does; otherwise a further shot has to suit
    shots_per_sentence: int | None = None  # None: as many as the time and the pace call for
    most: int | None = None  # shots for one sentence, even if they leave it short
    allow_repeats: bool = False
    pins: Mapping[tuple[int, int], int] = field(default_factory=dict)  # rows, by sentence and place
    # The sentences that follow a directed one, and share no time with it.
    fixed_cuts: frozenset[int] = frozenset()
    advice: str = ""  # for when shots run out

    @classmethod
    def of(cls, request: Request, durations_s: Sequence[float], pool: Pool) -> Self:
        style, most, pins = request.chosen_style, request.max_shots_per_sentence, request.pins or {}
        pinned = rows_of(pool.contents, pins.values())
        if len(set(pinned)) < len(pinned):
            raise OptionError("A shot is pinned in two places. Pin it once.")
        if not pool.present[pinned].all():
            raise LibraryError(
                f"A pinned shot is missing or outside the selection. Unpin it.{pool.missing_note}"
            )
        if isinstance(most, str):
            most = max(1, round(style.clips_per_sentence)) if style else None
        needs = cls(
            [durations_s[number] for number in request.searched],
            request.shot_length_s or (style.shot_length_s if style else SHOT_LENGTH_S),
            exact=request.is_timed,
            keeps_pace=style is not None,
            shots_per_sentence=request.shots_per_sentence if request.candidates is None else 1,
            most=most,
            allow_repeats=request.allow_repeats,
            pins={
                (request.searched[number], place): row
                for (number, place), row in zip(pins, pinned.tolist(), strict=True)
            },
            fixed_cuts=frozenset(
                at for number, at in request.searched.items() if number - 1 not in request.searched
            ),
            advice=" Loosen max_videos, min_video_s and min_shot_s." if request.limits_footage else "",
        )
        check_size(sum(needs.counts), 0)
        return needs

    @property
    def slack_s(self) -> float:
        """How far a sentence's pictures may fall short of its time."""
        return 0.0 if self.exact else PAUSE_S

    @cached_property
    def counts(self) -> list[int]:
        """How many clips the pace calls for in each sentence."""
        if self.shots_per_sentence:
            return [self.shots_per_sentence] * len(self.durations_s)
        counts, owed = [], 0.0
        for duration_s in self.durations_s:
            ideal = duration_s / self.shot_length_s
            count = round(ideal)
            # Exact times round up and down in turn; free ones can stretch, so they round up.
            if self.keeps_pace:
                count = (
                    round(ideal + owed) if self.exact else max(count, math.ceil(ideal / (1 + PACE_TOLERANCE)))
                )
            counts.append(max(1, min(count, self.most or MAX_CLIPS_PER_SENTENCE)))
            owed = float(np.clip(owed + ideal - counts[-1], -1, 1))
        return counts

    @property
    def shortest_s(self) -> float:
        """A shot under this makes a flash, unless a pace or a number of shots was asked for."""
        return 0.0 if self.shots_per_sentence else min(SHORTEST_CLIP_S, self.shot_length_s) - 1e-3

    @property
    def risks_flashes(self) -> bool:
        """A free sentence waits for its pictures, and a style may well ask for short clips."""
        return self.exact and not self.keeps_pace

    def too_brief(self, sentence: int, lengths_s: np.ndarray) -> np.ndarray:
        """Which shots would make a flash: themselves, or of the little time that they leave for a second one."""
        duration_s = self.durations_s[sentence]
        alone = self.exact and duration_s < 2 * self.shortest_s
        return lengths_s < (min(duration_s, max(self.shortest_s, 0.8 * duration_s * alone)))

    @property
    def clip_range_s(self) -> tuple[float, float]:
        """A free sentence grows until its clips last the first on average, as long as none passes the second."""
        if self.exact:
            return 0.0, 0.0
        if not self.keeps_pace:
            return (min(SHORTEST_CLIP_S, self.shot_length_s),) * 2
        least_s, most_s = (1 - PACE_TOLERANCE) * self.shot_length_s, (1 + PACE_TOLERANCE) * self.shot_length_s
        return min(least_s, SHORTEST_CLIP_S) if self.shots_per_sentence else least_s, most_s

    @property
    def most_clips(self) -> int:
        """How many shots the script could use up, were they all as short as can be."""
        by_time = 0 if self.shots_per_sentence else sum(self.durations_s) / SHORTEST_SHOT_S
        return sum(self.counts) + int(by_time) + len(self.pins)
