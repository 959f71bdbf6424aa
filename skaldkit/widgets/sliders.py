"""Sliders for a CMVE style."""

from collections.abc import Callable
from dataclasses import replace

import ipywidgets as ui

from skaldkit.cmve.style import PACE_RANGE_S, ROLES, SCORES, Style
from skaldkit.widgets.base import Panel, row

PACE = "shot length (s)"
LABELS = {
    "perceptual": "look",
    "bounded": "objects",
    "unbounded": "scene",
    "entity": "people",
    "nsubj": "subject",
    "dobj": "object",
    "pobj": "after a preposition",
}


class StyleSliders(ui.Box):
    """`action(style)` is called when one of `controls` is let go."""

    def __init__(self, panel: Panel, style: Style, action: Callable[[Style], object]) -> None:
        self._panel, self._style = panel, style
        self.controls: dict[str, ui.FloatSlider] = {}
        for name in [*SCORES, *ROLES, PACE]:
            slider = ui.FloatSlider(
                description=LABELS.get(name.removeprefix("previous "), name),
                tooltip=name,
                continuous_update=False,
                style={"description_width": "125px"},
                layout={"width": "330px"},
                **(
                    {"min": PACE_RANGE_S[0], "max": 10, "step": 0.25}
                    if name == PACE
                    else {"max": 1, "step": 0.01}
                ),
            )
            self.controls[name] = panel.watch(slider, lambda: action(self.value), busy="Searching…")
        groups = {
            "A sentence's clips are alike in (s_w)": SCORES,
            "Show whom the sentence names as (e_w)": ROLES[:3],
            "… and the sentence before": ROLES[3:],
            "Pace": [PACE],
        }
        columns = [
            [ui.HTML(f"<b>{title}</b>"), *(self.controls[name] for name in names)]
            for title, names in groups.items()
        ]
        super().__init__([row(*map(ui.VBox, columns), top=True)])
        self.show(style)

    @property
    def value(self) -> Style:
        s_w, e_w = ([self.controls[name].value for name in names] for names in [SCORES, ROLES])
        return replace(self._style, s_w=s_w, e_w=e_w, shot_length_s=self.controls[PACE].value)

    def show(self, style: Style) -> None:
        with self._panel.quietly():
            self.controls[PACE].max = max(self.controls[PACE].max, style.shot_length_s)
            values = [*style.s_w, *style.e_w, style.shot_length_s]
            for slider, value in zip(self.controls.values(), values, strict=True):
                slider.value = value
