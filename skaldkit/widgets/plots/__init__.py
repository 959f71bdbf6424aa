"""Plots for the notebooks. Each function returns a matplotlib figure that shows itself once."""

from skaldkit.widgets.plots.canvas import canvas as canvas
from skaldkit.widgets.plots.curation import filters as filters
from skaldkit.widgets.plots.footage import cosines as cosines
from skaldkit.widgets.plots.footage import cut_coherence as cut_coherence
from skaldkit.widgets.plots.footage import filmstrip as filmstrip
from skaldkit.widgets.plots.footage import timeline as timeline
from skaldkit.widgets.plots.results import by_length as by_length
from skaldkit.widgets.plots.results import methods as methods
from skaldkit.widgets.plots.results import sweep as sweep
from skaldkit.widgets.plots.searching import beam as beam
from skaldkit.widgets.plots.studies import editors_by_topic as editors_by_topic
from skaldkit.widgets.plots.studies import predicted_ratings as predicted_ratings
from skaldkit.widgets.plots.studies import preference_shares as preference_shares
from skaldkit.widgets.plots.studies import rater_grid as rater_grid
from skaldkit.widgets.plots.training import curves as curves
from skaldkit.widgets.plots.training import distributions as distributions
from skaldkit.widgets.plots.training import sequences as sequences
