from .data.captions import caption_shots as caption_shots, with_captions as with_captions
from .data.curation import curate as curate, from_library as from_library
from .data.dataset import Dataset as Dataset
from .data.msrvtt import msrvtt as msrvtt, msrvtt_library as msrvtt_library
from .data.sources import (
    from_features as from_features,
    load_dataset as load_dataset,
    tv as tv,
    without_recurring as without_recurring,
)
from .data.views import augment as augment
from .data.vspd import from_vspd as from_vspd
from .evaluation import (
    evaluate as evaluate,
    near_copies as near_copies,
    outcomes as outcomes,
    ratings_by_length as ratings_by_length,
    tuned as tuned,
)
from .learned import learned_baselines as learned_baselines
from .lessons import (
    lesson_clips as lesson_clips,
    lesson_data as lesson_data,
    with_simulated_captions as with_simulated_captions,
)
from .methods import Method as Method, baselines as baselines, whitened_cosine as whitened_cosine
from .results import paper_table as paper_table, stored_results as stored_results
from .simulation import simulated as simulated
from .studies.analysis import agreement as agreement, anova as anova, preferences as preferences
from .studies.design import Design as Design
from .studies.ratings import clean_ratings as clean_ratings, read_ratings as read_ratings
from .studies.simulated_raters import simulated_answers as simulated_answers
from .studies.study import Study as Study
from .sweeps import Stopped as Stopped, sweep as sweep
from .tasks import Tasks as Tasks, frozen_tasks as frozen_tasks, make_tasks as make_tasks
from .training import (
    LCAConfig as LCAConfig,
    Recipe as Recipe,
    RelationalConfig as RelationalConfig,
    fine_tune as fine_tune,
    fit_ratings as fit_ratings,
    train as train,
)
