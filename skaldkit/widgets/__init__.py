"""Widgets for JupyterLab, each a thin layer over library calls. Pictures are in `skaldkit.widgets.plots`."""

from skaldkit.errors import needs_extra

with needs_extra("lab", "A widget"):
    from skaldkit.widgets.base import Panel as Panel
    from skaldkit.widgets.beams import BeamViewer as BeamViewer
    from skaldkit.widgets.browser import ShotBrowser as ShotBrowser
    from skaldkit.widgets.comparison import SideBySide as SideBySide
    from skaldkit.widgets.editor import StoryboardEditor as StoryboardEditor
    from skaldkit.widgets.explorer import AblationExplorer as AblationExplorer
    from skaldkit.widgets.live import LiveCurves as LiveCurves
    from skaldkit.widgets.rating import RatingForm as RatingForm
    from skaldkit.widgets.thresholds import CurationSliders as CurationSliders
