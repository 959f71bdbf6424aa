"""Sliders for the curation filters."""

import ipywidgets as ui

from skaldkit import display
from skaldkit.experiments.data.curation import FILTERS, curate
from skaldkit.footage.library import Library
from skaldkit.widgets.base import Panel, row
from skaldkit.widgets.drawing import Drawing, labelled

EXAMPLES = 8
# For each argument of `curate`: where its slider ends, its step, and how it reads.
RANGES = {
    "fewest_takes": (10, 1, ".0f"),
    "most_talking": (1, 0.05, ".2f"),
    "shortest_s": (10, 0.1, ".1f"),
    "least_motion": (0.1, 0.001, ".3f"),
    "most_text": (1, 0.05, ".2f"),
    "low_variance_share": (1, 0.05, ".2f"),
}


class CurationSliders(Panel):
    """Move each threshold of `experiments.curate`, and see what it drops. `curation` is the result."""

    def __init__(self, library: Library, **limits: float) -> None:
        super().__init__()
        self.library, self.curation = library, curate(library, **limits)  # type: ignore[arg-type]
        self.drawing, self.gallery, self.sliders = Drawing(), ui.HTML(), {}
        for name, value in ((curate.__kwdefaults__ or {}) | limits).items():
            highest, step, reading = RANGES[name]
            options = labelled(name, max=max(highest, value), step=step, readout_format=reading)
            slider = ui.FloatSlider(value, continuous_update=False, **options)
            self.sliders[name] = self.watch(slider, self._curate)
        self.lay_out(row(*self.sliders.values()), self.drawing, self.gallery)
        self._draw()

    @property
    def limits(self) -> dict[str, float]:
        """The sliders' values, as `curate` and `from_library` take them."""
        return {name: slider.value for name, slider in self.sliders.items()}

    def still(self) -> str:
        return self.drawing.still() + self.gallery.value

    def _curate(self) -> None:
        self.curation = curate(self.library, **self.limits)  # type: ignore[arg-type]
        self._draw()

    def _draw(self) -> None:
        from skaldkit.widgets import plots

        self.drawing.show(plots.filters(self.curation, **self.limits))
        report = self.curation.report
        counts = {name: report.loc[name, "dropped"] for name in FILTERS} | {"kept": report["left"].iloc[-1]}
        groups = [self._group(name, count) for name, count in counts.items() if count or name == "kept"]
        self.gallery.value = display.grid(groups, gap_px=14)

    def _group(self, name: str, count: int) -> str:
        pictures = self.library.thumbnails(self.curation.examples(name, EXAMPLES).index)
        cards = [display.card(jpeg, alert=name != "kept", width_px=96) for jpeg in pictures]
        return f"<div><b>{name}: {display.count(count, 'take')}</b>{display.grid(cards)}</div>"
