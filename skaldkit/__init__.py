"""Turn footage and a script into a coherent edited video.

Names load on first use, so that importing the package is instant.
"""

from importlib import import_module
from typing import Any

from skaldkit.errors import SkaldError, SkaldWarning

__version__ = "0.1.0"

_HOMES = {
    "Library": "skaldkit.footage.library",
    "detect_shots": "skaldkit.footage.takes",
    "assemble": "skaldkit.editing.assemble",
    "rescore": "skaldkit.editing.scoring",
    "learn_style": "skaldkit.cmve",
    "Style": "skaldkit.cmve",
    "describe": "skaldkit.cmve",
    "descriptions": "skaldkit.cmve",
    "Edit": "skaldkit.timeline.edit",
    "load_scorer": "skaldkit.coherence",
    "beam_search": "skaldkit.coherence",
    "sample": "skaldkit.data",
    "sample_library": "skaldkit.footage.library",
}

__all__ = ["SkaldError", "SkaldWarning", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'skaldkit' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted(__all__)
