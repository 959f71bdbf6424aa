"""Unbounded labels: what a scene is about, in the words of a vocabulary, according to CLIP."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from skaldkit.errors import OptionError, check_range
from skaldkit.files import PathLike, read_text

Vocabulary = Iterable[str] | PathLike

LABELS_PER_FRAME = 3
MAX_LABELS = 10_000
_LABELS = """
speech, interview, press conference, news studio, debate, meeting, lecture, protest, ceremony, wedding, party,
concert, dancing, singing, talk show, crowd, family, children, portrait, conversation, parade, worship,
sport, ball game, race, fight, exercise, stadium, swimming, winter sport, cycling,
cooking, food, kitchen, restaurant, market, shopping, fashion, make-up, craft, art,
office, classroom, laboratory, hospital, factory, workshop, construction, farm, living room, bedroom, stage,
city, street, skyline, architecture, village, monument, traffic, driving, railway, airport, harbour,
flight, spaceflight, military, police, fire, accident, storm,
forest, meadow, garden, flowers, mountains, desert, beach, sea, river, snow, sky, underwater, outer space,
wildlife, pet, bird, night, sunrise, indoors, outdoors, aerial view, close-up,
cartoon, video game, computer screen, technology, toys, map, chart, document, symbol, flag, money
"""
SCENE_LABELS = tuple(label.strip() for label in _LABELS.split(","))


def read_vocabulary(labels: Vocabulary) -> tuple[str, ...]:
    """Labels given as a list, or as a text file with one on each line."""
    given = read_text(labels).splitlines() if isinstance(labels, str | os.PathLike) else list(labels)
    if not all(isinstance(label, str) for label in given):
        raise OptionError("scene_labels must be a list of words, or a text file with a label on each line.")
    distinct = tuple(dict.fromkeys(filter(None, map(str.strip, given))))
    check_range("The number of scene labels", len(distinct), 2, MAX_LABELS)
    return distinct


def count_scenes(frames: np.ndarray, labels: tuple[str, ...], encoder: Any) -> list[dict[str, int]]:
    """For [shots, frames, dim] embeddings: how many frames of each shot have a label among their best."""
    best = np.argsort(-frames @ _prompts(labels, encoder).T, axis=-1, kind="stable")
    kept = min(LABELS_PER_FRAME, len(labels) // 2)  # labels that every frame has would say nothing
    return [dict(Counter(labels[at] for at in shot[:, :kept].flat).most_common()) for shot in best]


@lru_cache(maxsize=4)
def _prompts(labels: Sequence[str], encoder: Any) -> np.ndarray:
    return encoder.embed_texts([f"a scene of {label}" for label in labels])
