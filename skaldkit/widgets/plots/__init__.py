"""Plots for the notebooks. Each function returns a matplotlib figure that shows itself once."""

from skaldkit.widgets.plots.canvas import canvas as canvas
from skaldkit.widgets.plots.curation import filters as filters
from skaldkit.widgets.plots.diagrams import diagram as diagram
from skaldkit.widgets.plots.footage import (
    chances as chances,
    cosines as cosines,
    cut_coherence as cut_coherence,
    filmstrip as filmstrip,
    timeline as timeline,
)
from skaldkit.widgets.plots.results import by_length as by_length, methods as methods, sweep as sweep
from skaldkit.widgets.plots.searching import beam as beam
from skaldkit.widgets.plots.studies import (
    editors_by_topic as editors_by_topic,
    predicted_ratings as predicted_ratings,
    preference_shares as preference_shares,
    rater_grid as rater_grid,
)
from skaldkit.widgets.plots.training import (
    curves as curves,
    distributions as distributions,
    sequences as sequences,
)
