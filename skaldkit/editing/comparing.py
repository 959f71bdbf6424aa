"""Edits of the same script, measured with the same yardstick."""

from collections.abc import Mapping

import pandas as pd

from skaldkit.editing.scoring import Judge, ScorerLike
from skaldkit.footage.library import Library
from skaldkit.timeline.edit import Edit


def compare(library: Library, edits: Mapping[str, Edit], scorer: ScorerLike = None) -> pd.DataFrame:
    """A row an edit. One scorer judges them all, whichever method or scorer made them."""
    judge = Judge(library, scorer)
    rows = {}
    for name, edit in edits.items():
        edit = judge.scored(edit)
        clips = edit.clips
        rows[name] = {
            "clips": len(clips),
            "seconds": edit.duration_s,
            "match": clips["similarity"].mean(),
            "weak matches": sum(sentence.weak_match for sentence in edit.sentences),
            "mean cut": clips["coherence"].mean(),
            "weakest cut": clips["coherence"].min(),
            "coherence (1 to 5)": edit.rating,
        }
    return pd.DataFrame.from_dict(rows, orient="index").dropna(axis="columns", how="all")
