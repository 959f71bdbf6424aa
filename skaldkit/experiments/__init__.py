"""Data sets, tasks, training, evaluation and ablations. Names load on first use."""

from importlib import import_module
from typing import Any

_HOMES = {
    "Dataset": "skaldkit.experiments.dataset",
    "load_dataset": "skaldkit.experiments.sources",
    "tv": "skaldkit.experiments.sources",
    "from_features": "skaldkit.experiments.sources",
    "LCAConfig": "skaldkit.coherence.configs",
    "train": "skaldkit.experiments.training",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted(__all__)
