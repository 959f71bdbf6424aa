from .cmve import (
    Style as Style,
    describe as describe,
    descriptions as descriptions,
    learn_style as learn_style,
)
from .coherence import beam_search as beam_search, load_scorer as load_scorer
from .data import sample as sample
from .editing.assemble import assemble as assemble
from .editing.drafts import Draft as Draft
from .editing.scoring import rescore as rescore
from .errors import SkaldError as SkaldError, SkaldWarning as SkaldWarning
from .footage.features import Feature as Feature
from .footage.library import Library as Library, sample_library as sample_library
from .footage.takes import detect_shots as detect_shots
from .timeline.edit import Edit as Edit

__version__: str
