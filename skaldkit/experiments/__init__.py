"""Data sets, tasks, training, evaluation and ablations. Names load on first use."""

from importlib import import_module
from typing import Any

_HOMES = {
    "Dataset": "skaldkit.experiments.dataset",
    "tv": "skaldkit.experiments.sources",
    "from_features": "skaldkit.experiments.sources",
    "load_dataset": "skaldkit.experiments.sources",
    "without_recurring": "skaldkit.experiments.sources",
    "simulated": "skaldkit.experiments.simulation",
    "lesson_data": "skaldkit.experiments.lessons",
    "with_simulated_captions": "skaldkit.experiments.lessons",
    "curate": "skaldkit.experiments.curation",
    "from_library": "skaldkit.experiments.curation",
    "from_vspd": "skaldkit.experiments.vspd",
    "augment": "skaldkit.experiments.pictures",
    "with_finer_halves": "skaldkit.experiments.pictures",
    "with_captions": "skaldkit.experiments.captions",
    "caption_shots": "skaldkit.experiments.captions",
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
    "Study": "skaldkit.experiments.studies",
    "Design": "skaldkit.experiments.study_design",
    "read_ratings": "skaldkit.experiments.ratings",
    "clean_ratings": "skaldkit.experiments.ratings",
    "agreement": "skaldkit.experiments.study_analysis",
    "preferences": "skaldkit.experiments.study_analysis",
    "anova": "skaldkit.experiments.study_analysis",
    "simulated_answers": "skaldkit.experiments.study_simulation",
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
