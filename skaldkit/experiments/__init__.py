"""Data sets, tasks, training, evaluation and ablations. Names load on first use."""

from importlib import import_module
from typing import Any

_HOMES = {
    "Dataset": "skaldkit.experiments.data.dataset",
    "tv": "skaldkit.experiments.data.sources",
    "from_features": "skaldkit.experiments.data.sources",
    "load_dataset": "skaldkit.experiments.data.sources",
    "without_recurring": "skaldkit.experiments.data.sources",
    "simulated": "skaldkit.experiments.simulation",
    "lesson_data": "skaldkit.experiments.lessons",
    "with_simulated_captions": "skaldkit.experiments.lessons",
    "curate": "skaldkit.experiments.data.curation",
    "from_library": "skaldkit.experiments.data.curation",
    "from_vspd": "skaldkit.experiments.data.vspd",
    "augment": "skaldkit.experiments.data.views",
    "with_finer_halves": "skaldkit.experiments.data.views",
    "with_captions": "skaldkit.experiments.data.captions",
    "caption_shots": "skaldkit.experiments.data.captions",
    "Tasks": "skaldkit.experiments.tasks",
    "make_tasks": "skaldkit.experiments.tasks",
    "Method": "skaldkit.experiments.methods",
    "baselines": "skaldkit.experiments.methods",
    "whitened_cosine": "skaldkit.experiments.methods",
    "evaluate": "skaldkit.experiments.evaluation",
    "outcomes": "skaldkit.experiments.evaluation",
    "near_copies": "skaldkit.experiments.evaluation",
    "ratings_by_length": "skaldkit.experiments.evaluation",
    "train": "skaldkit.experiments.training",
    "fine_tune": "skaldkit.experiments.training",
    "fit_ratings": "skaldkit.experiments.training",
    "sweep": "skaldkit.experiments.sweeps",
    "Stopped": "skaldkit.experiments.sweeps",
    "stored_results": "skaldkit.experiments.results",
    "Study": "skaldkit.experiments.studies.study",
    "Design": "skaldkit.experiments.studies.design",
    "read_ratings": "skaldkit.experiments.studies.ratings",
    "clean_ratings": "skaldkit.experiments.studies.ratings",
    "agreement": "skaldkit.experiments.studies.analysis",
    "preferences": "skaldkit.experiments.studies.analysis",
    "anova": "skaldkit.experiments.studies.analysis",
    "simulated_answers": "skaldkit.experiments.studies.simulated_raters",
    "LCAConfig": "skaldkit.coherence.configs",
    "RelationalConfig": "skaldkit.coherence.configs",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted(__all__)
