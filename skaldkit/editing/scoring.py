"""A scorer's opinion of an edit and of each of its cuts."""

import os
from dataclasses import replace

import numpy as np

from skaldkit.coherence import ScoreFunction, adapt, cut_scores, encoder_of, load_scorer, rating
from skaldkit.editing.cuts import cut_kinds
from skaldkit.editing.rules import NO_COPY
from skaldkit.errors import OptionError
from skaldkit.files import PathLike
from skaldkit.footage.calibration import MEASURED
from skaldkit.footage.features import is_label, labelled
from skaldkit.footage.library import Library
from skaldkit.footage.matching import encoder_feature
from skaldkit.footage.rows import Rows, unit
from skaldkit.footage.selection import rows_of
from skaldkit.timeline.edit import Edit

ScorerLike = ScoreFunction | PathLike | None
ADAPTS_TO = 50_000  # of a larger library, evenly spaced shots stand for all


class Judge:
    """A `scorer` that is adapted to a library, and the library's shots as the `vectors` that it takes."""

    def __init__(self, library: Library, scorer: ScorerLike = None, *, progress: bool = True) -> None:
        if scorer is None or isinstance(scorer, str | os.PathLike):
            scorer = load_scorer(scorer)
        if not callable(scorer):
            raise OptionError(f"scorer is {scorer!r}, but must be a callable or the path of a saved scorer.")
        self._contents = contents = library.stocked()
        self.vectors: np.ndarray | Rows
        seen: np.ndarray | Rows
        needed = encoder_of(scorer)
        if needed is None or needed == library.encoder_name:
            self.vectors = seen = contents.embeddings
        elif is_label(needed) or needed in MEASURED:  # a scorer's file may not make us load just any model
            on_disk = contents.on_disk(np.ones(len(contents.columns), bool))
            feature = labelled(needed) if is_label(needed) else encoder_feature(needed)
            seen = unit(library.feature(feature, contents.shots.index[on_disk], progress=progress))
            self.vectors = np.zeros((len(on_disk), seen.shape[1]), np.float32)
            self.vectors[on_disk] = seen
        else:
            raise OptionError(
                f"The scorer was trained on {needed!r}, but {library.path.name} is embedded with "
                f"{library.encoder_name!r}. Pass a scorer for that encoder as scorer=."
            )
        self.scorer = adapt(scorer, seen[:: 1 + len(seen) // ADAPTS_TO])

    def scored(self, edit: Edit) -> Edit:
        """Cards, pauses and files from outside the library are passed over."""
        if not edit.sentences and not all(clip.shot.id for clip in edit.timeline):
            raise OptionError(
                "An edit made from cuts has no shots of a library to score. Assemble it from one."
            )
        known = [
            at for at, clip in enumerate(edit.timeline) if clip.shot.id and not edit.sentence_of(clip).pause_s
        ]
        if not known:
            return edit
        scored = self._scored(replace(edit, timeline=tuple(edit.timeline[at] for at in known)))
        clips = dict(zip(known, scored.timeline, strict=True))
        return replace(scored, timeline=tuple(clips.get(at, clip) for at, clip in enumerate(edit.timeline)))

    def _scored(self, edit: Edit) -> Edit:
        ids = [str(clip.shot.id) for clip in edit.timeline]
        # A take that plays on across clips is one shot to a viewer, with no cut in it to judge.
        firsts = [0, *edit.cuts]
        rows = rows_of(self._contents, ids)
        sequence = unit(np.add.reduceat(self.vectors[rows], firsts))
        # A scorer that refuses near copies would refuse a second angle on a subject too. The rule can tell
        # them apart, so where it sees no jump, the scorer is shown two shots that are merely very alike.
        for at, cut in enumerate(edit.cuts if getattr(self.scorer, "hinges", None) else [], 1):
            before, cosine = sequence[at - 1], sequence[at - 1] @ sequence[at]
            if cosine > NO_COPY and not cut_kinds(self._contents, rows[[cut - 1]], rows[[cut]]).jump.item():
                sequence[at] = NO_COPY * before + (1 - NO_COPY**2) ** 0.5 * unit(
                    sequence[at] - cosine * before
                )
        cuts = dict(zip(edit.cuts, cut_scores(self.scorer, sequence).tolist(), strict=True))
        timeline = tuple(replace(clip, coherence=cuts.get(at)) for at, clip in enumerate(edit.timeline))
        stars = rating(self.scorer, sequence)
        scale = None if stars is None else getattr(self.scorer, "scale", None)
        return replace(edit, timeline=timeline, rating=stars, rating_scale=scale)


def rescore(edit: Edit, library: Library, scorer: ScorerLike = None) -> Edit:
    """The same edit with its rating and each cut's coherence worked out, as after a swap."""
    return Judge(library, scorer).scored(edit)
