"""CMVE: an editing style learned from an example, and rankings of clips that follow it."""

from skaldkit.cmve.catalogue import describe, descriptions
from skaldkit.cmve.learning import learn_style
from skaldkit.cmve.metadata import Vision, shot_metadata
from skaldkit.cmve.scenes import SCENE_LABELS
from skaldkit.cmve.style import NEWS, ROLES, SCORES, Style

__all__ = [
    "NEWS",
    "ROLES",
    "SCENE_LABELS",
    "SCORES",
    "Style",
    "Vision",
    "describe",
    "descriptions",
    "learn_style",
    "shot_metadata",
]
