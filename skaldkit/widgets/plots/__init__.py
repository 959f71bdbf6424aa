"""Plots for the notebooks. Each function returns a matplotlib figure that shows itself once."""

from skaldkit.widgets.plots.canvas import canvas as canvas
