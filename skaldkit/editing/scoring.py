"""A scorer's opinion of an edit and of each of its cuts."""

import os
from dataclasses import replace

from skaldkit.coherence import ScoreFunction, adapt, cut_scores, encoder_of, load_scorer, rating
from skaldkit.errors import OptionError
from skaldkit.files import PathLike
from skaldkit.footage.library import Library
from skaldkit.footage.selection import rows_of
from skaldkit.timeline.edit import Edit

ScorerLike = ScoreFunction | PathLike | None


def scorer_for(library: Library, scorer: ScorerLike) -> ScoreFunction:
    """A scorer, a scorer's file or the default, fitted to a library."""
    if scorer is None or isinstance(scorer, str | os.PathLike):
        scorer = load_scorer(scorer)
    if not callable(scorer):
        raise OptionError(f"scorer is {scorer!r}, but must be a callable or the path of a saved scorer.")
    if encoder_of(scorer) not in {None, library.encoder_name}:
        raise OptionError(
            f"The scorer was trained on {encoder_of(scorer)!r}, but {library.path.name} is embedded with "
            f"{library.encoder_name!r}. Pass a scorer for that encoder as scorer=."
        )
    return adapt(scorer, library.embeddings)


def rescore(edit: Edit, library: Library, scorer: ScorerLike = None) -> Edit:
    """The same edit with its rating and each cut's coherence worked out, as after a swap."""
    return scored(edit, library, scorer_for(library, scorer))


def scored(edit: Edit, library: Library, fitted: ScoreFunction) -> Edit:
    ids = [clip.shot.id for clip in edit.timeline if clip.shot.id is not None]
    if len(ids) < len(edit.timeline):
        raise OptionError("An edit made from cuts has no shots of a library to score. Assemble it from one.")
    contents = library.contents
    sequence = contents.embeddings[rows_of(contents, ids)]
    cuts = [None, *cut_scores(fitted, sequence).tolist()]
    timeline = tuple(replace(clip, coherence=cut) for clip, cut in zip(edit.timeline, cuts, strict=True))
    stars = rating(fitted, sequence)
    scale = None if stars is None else getattr(fitted, "scale", None)
    return replace(edit, timeline=timeline, rating=stars, rating_scale=scale)
