"""Step 1: which videos a script is about."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from skaldkit.cmve.words import SENTENCE_MODEL, content_words, embed_sentences
from skaldkit.footage.features import Feature
from skaldkit.footage.library import Library

# CLIP's cosines run from about 0.2 for an unrelated picture to 0.32 for a fitting one, where those of two
# sentences run from 0 to 0.6. These put a video's pictures and its description on one scale.
UNRELATED_PICTURE, PICTURE_SCALE = 0.2, 0.2
SHOWN = 0.25  # on that scale: with no description to share a word, the pictures must match this well


@dataclass(frozen=True)
class Relevance:
    """How well each video suits a script. Its arrays run in step."""

    videos: np.ndarray  # places in the library's sources
    passes: np.ndarray  # whether the description shares a word with the script
    to_script: np.ndarray
    to_sentences: np.ndarray  # [sentences, videos]

    @property
    def order(self) -> np.ndarray:
        """The places of those that pass, best first, and then of the others."""
        return np.lexsort((-self.to_script, ~self.passes))


def rank_videos(
    library: Library, catalogue: pd.DataFrame, rows: np.ndarray, sentences: Sequence[str], queries: np.ndarray
) -> Relevance:
    """Rank the videos that `rows` of a library are in. `queries` are the sentences as CLIP embeds them."""
    contents = library.contents
    videos, video_of = np.unique(contents.source_of[rows], return_inverse=True)
    pictures = np.full((len(queries), len(videos)), -1, np.float32)
    for best, cosines in zip(pictures, contents.embeddings.products(queries), strict=True):
        np.maximum.at(best, video_of, cosines[rows])
    to_sentences = (pictures - UNRELATED_PICTURE) / PICTURE_SCALE
    to_script = to_sentences.mean(axis=0) / np.linalg.norm(queries.mean(axis=0))
    passes = to_sentences.max(axis=0) >= SHOWN

    texts = catalogue["description"].iloc[videos]
    if (described := (texts != "").to_numpy()).any():
        embedded, said = _embedded(library, texts[described].to_dict()), embed_sentences(sentences)
        script = said.mean(axis=0)  # so that every sentence of a long script counts
        to_script[described] = embedded @ script / np.linalg.norm(script)
        to_sentences[:, described] = said @ embedded.T
        words = content_words(" ".join(sentences))
        passes[described] = [not words.isdisjoint(content_words(text)) for text in texts[described]]
    return Relevance(videos, passes, to_script, to_sentences)


def _embedded(library: Library, texts: dict[str, str]) -> np.ndarray:
    """The embedding of each video's description. It is kept under the video and a digest of the text."""
    keyed = {
        f"{source} {hashlib.sha256(text.encode()).hexdigest()[:32]}": text for source, text in texts.items()
    }
    options: Any = {"batched": True, "batch_size": 1024, "sees": lambda keys: map(keyed.get, keys)}
    return library.feature(
        Feature("cmve.description", embed_sentences, SENTENCE_MODEL, **options), keyed, progress=False
    )
